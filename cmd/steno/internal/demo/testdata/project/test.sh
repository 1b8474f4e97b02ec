#!/bin/sh
failed=0

check() { # name, wanted, tags...
	name=$1 want=$2
	shift 2
	sleep 0.5
	got=$(printf '%s\n' "$@" | sh latest.sh)
	if [ "$got" = "$want" ]; then
		echo "ok    $name"
	else
		echo "FAIL  $name: got $got, want $want"
		failed=$((failed + 1))
	fi
}

check "one tag" v1.0.0 v1.0.0
check "a patch release" v1.2.4 v1.2.4 v1.2.3
check "a major release" v2.0.0 v1.9.9 v2.0.0
check "two digits" v1.10.0 v1.9.0 v1.10.0
check "other tags" v0.3.0 nightly v0.3.0

echo "$failed failed"
[ "$failed" -eq 0 ]
