#!/bin/sh
# Prints the newest of the release tags on standard input.
set -eu

grep '^v[0-9]' |
	sort |
	tail -n 1
