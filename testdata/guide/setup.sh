#!/usr/bin/env bash
# Usage: testdata/guide/setup.sh DIRECTORY
# Makes the git repository of docs/guide.md: words.c in six commits, of which the fourth slows it.
set -euo pipefail
source=$(realpath "$(dirname "$0")/words.c")
mkdir "${1:?give a directory that does not exist yet}"
cd "$1"

# With these fixed, the commits have the ids that the guide shows.
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
export GIT_{AUTHOR,COMMITTER}_NAME=guide GIT_{AUTHOR,COMMITTER}_EMAIL=guide@example.com
day=0
commit() {
    day=$((day + 1))
    export GIT_{AUTHOR,COMMITTER}_DATE="2026-03-0${day}T12:00:00Z"
    git add --all
    git commit --quiet --message "$1"
}

git init --quiet --initial-branch main
sed 's/BUCKETS 64/BUCKETS 4096/' "$source" >words.c
printf 'words: words.c\n\tcc -O2 -g -fno-inline -fno-optimize-sibling-calls words.c -o words\n' >Makefile
commit "Count words"
printf '*\n!words.c\n!Makefile\n!README\n!.gitignore\n' >.gitignore
commit "Ignore what is built and recorded"
echo "Counts different words." >README
commit "Add a README"
cp "$source" words.c
commit "Shrink the table"
echo "Build it with make." >>README
commit "Say how to build"
echo "With --upload it waits after each page." >>README
commit "Describe --upload"
