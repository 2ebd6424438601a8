# Turns a program's --help into a manual page. Variables: name, section, summary, version, see_also.

function escaped(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	return "\\&" text
}

function heading(title) {
	end_block()
	print ".SH " title
}

function end_block() {
	if (block == "verbatim")
		print ".fi\n.RE"
	block = ""
}

# One entry of a list: a term, two spaces or more, and the start of its text.
function entry(line,    gap) {
	sub(/^ +/, "", line)
	gap = match(line, /  +/)
	print ".TP\n\\fB" escaped(gap ? substr(line, 1, gap - 1) : line) "\\fR"
	if (gap)
		print escaped(substr(line, gap + RLENGTH))
}

BEGIN {
	print ".TH " toupper(name) " " section " \"\" \"thresh " version "\" \"thresh manual\""
	print ".nh\n.ad l\n.SH NAME\n" name " \\- " tolower(substr(summary, 1, 1)) substr(summary, 2)
}

/^Usage: / {
	heading("SYNOPSIS")
	print escaped(substr($0, 8))
	next
}

/^$/ {
	end_block()
	next
}

/^(  -., --|      --|  -.( |$))/ && !described {
	if (!has_options++)
		heading("OPTIONS")
	block = "option"
	entry($0)
	next
}

block == "option" {
	sub(/^ +/, "")
	print escaped($0)
	next
}

/^[A-Z][^.]*:$/ && block == "" && NF <= 6 {
	title = substr($0, 1, length($0) - 1)
	described = described || title ~ /^Examples?$/
	if (title ~ /^(Examples?|Commands)$/)
		heading(toupper(title))
	else
		print ".SS " escaped(title)
	block = title == "Commands" ? "list" : ""
	next
}

block == "list" {
	entry($0)
	next
}

/^ / {
	if (block != "verbatim")
		print ".PP\n.RS 2\n.nf"
	block = "verbatim"
	print escaped(substr($0, 3))
	next
}

{
	if (!described++)
		heading("DESCRIPTION")
	if (block != "text") {
		end_block()
		print ".PP"
	}
	block = "text"
	print escaped($0)
}

END {
	heading("SEE ALSO")
	print escaped(see_also)
}
