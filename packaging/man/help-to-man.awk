# Turns a program's --help into a manual page. Variables: name, section, summary, version, see_also.

function escaped(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	return "\\&" text
}

# Each section is gathered apart, as a page has the description first and --help has the options.
function emit(line) {
	sections[current] = sections[current] line "\n"
}

function heading(title) {
	end_block()
	current = title
}

function end_block() {
	if (block == "verbatim")
		emit(".fi\n.RE")
	block = ""
}

# One entry of a list: a term, two spaces or more, and the start of its text.
function entry(line,    gap) {
	sub(/^ +/, "", line)
	gap = match(line, /  +/)
	emit(".TP\n\\fB" escaped(gap ? substr(line, 1, gap - 1) : line) "\\fR")
	if (gap)
		emit(escaped(substr(line, gap + RLENGTH)))
}

BEGIN {
	print ".TH " toupper(name) " " section " \"\" \"thresh " version "\" \"thresh manual\""
	print ".nh\n.ad l\n.SH NAME\n" name " \\- " tolower(substr(summary, 1, 1)) substr(summary, 2)
}

/^Usage: / {
	heading("SYNOPSIS")
	emit(escaped(substr($0, 8)))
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
	emit(escaped($0))
	next
}

/^[A-Z][^.]*:$/ && block == "" && NF <= 6 {
	title = substr($0, 1, length($0) - 1)
	described = described || title ~ /^Examples?$/
	if (title ~ /^(Examples?|Commands)$/)
		heading(title == "Commands" ? "COMMANDS" : "EXAMPLES")
	else
		emit(".SS " escaped(title))
	block = title == "Commands" ? "list" : ""
	next
}

block == "list" {
	entry($0)
	next
}

/^ / {
	if (block != "verbatim")
		emit(".PP\n.RS 2\n.nf")
	block = "verbatim"
	emit(escaped(substr($0, 3)))
	next
}

{
	described = 1
	if (current != "DESCRIPTION")
		heading("DESCRIPTION")
	if (block != "text") {
		end_block()
		emit(".PP")
	}
	block = "text"
	emit(escaped($0))
}

END {
	heading("SEE ALSO")
	emit(escaped(see_also))
	count = split("SYNOPSIS,DESCRIPTION,COMMANDS,OPTIONS,EXAMPLES,SEE ALSO", order, ",")
	for (i = 1; i <= count; i++)
		if (order[i] in sections)
			printf ".SH %s\n%s", order[i], sections[order[i]]
}
