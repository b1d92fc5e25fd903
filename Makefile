# Every target installs what it lacks. docs/development.md describes them.

.DEFAULT_GOAL := build
.PHONY: build demo test test-full test-models dist format lint bench fuzz soak release cuda gpu-check clean
.NOTPARALLEL:

build demo test test-full test-models dist format lint bench fuzz soak release cuda gpu-check:
	@scripts/$@.sh

clean:
	rm -rf build dist java/target java/*/target examples/java/target bench/target
