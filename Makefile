# make            builds $(BUILD)/kstrace and $(BUILD)/python/
# make demo       shows a handler, a critical path and a query, on a small recording
# make check      runs the tests
# make bench      measures against perf and trace-cmd
# make lint       runs the linters and the type checker
# make install    honours PREFIX and DESTDIR
# make deb        builds a Debian package

VERSION := 0.2.0
PYTHON ?= /usr/bin/python3
PYTHON_LINK ?= auto
BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g1 $(if $(SANITIZE),,-flto=auto)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:

include packaging/packages.mk
include packaging/build.mk
include packaging/install.mk
include $(sort $(wildcard tests/*.mk tests/*/*.mk))

.PHONY: demo clean

demo: install-build-packages
	@$(MAKE) --no-print-directory -j$$(nproc) all
	@PATH='$(abspath $(BUILD))':"$$PATH" Documentation/demo/run tests/data/request.dat

clean:
	rm -rf $(BUILD)
