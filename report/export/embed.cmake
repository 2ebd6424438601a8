# cmake -DSYMBOL=NAME -DOUTPUT=FILE.c -DFILES=LIST -P embed.cmake: writes the files as one C string.
set(bytes "")
foreach(path IN LISTS FILES)
  file(READ ${path} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND bytes "\n\t\"${escaped}\"")
endforeach()
file(WRITE ${OUTPUT} "const char ${SYMBOL}[] =${bytes};\n")
