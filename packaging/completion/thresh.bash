# bash completion for thresh.

_thresh() {
	local line=${COMP_LINE:0:COMP_POINT} words found word
	read -ra words <<<"$line"
	[[ $line != *[[:space:]] ]] || words+=("")

	COMPREPLY=()
	if ! found=$("${BASH_SOURCE[0]%/*}/../../thresh/complete" "${words[@]}"); then
		compopt -o default 2>/dev/null
		return
	fi

	# bash replaces only what follows the last ":" or "=".
	local kept=${words[-1]%"${words[-1]##*[:=]}"}
	while IFS= read -r word && [ -n "$word" ]; do
		printf -v word %q "${word:${#kept}}"
		COMPREPLY+=("${word//\\,/,}")
	done <<<"$found"
	[[ ${COMPREPLY[0]-} != *: ]] || compopt -o nospace 2>/dev/null
}

complete -F _thresh thresh
