INSTALL_HOME = $(DESTDIR)$(PREFIX)/lib/kstrace
INSTALL_DOCS = $(DESTDIR)$(PREFIX)/share/doc/kstrace

.PHONY: install uninstall

install: all
	install -D -m 755 $(BUILD)/kstrace '$(INSTALL_HOME)/kstrace'
	@for file in $(EXTENSION) $(SCRIPT_FILES); do \
		install -D -m 644 $(BUILD)/$$file '$(INSTALL_HOME)'/$$file || exit; \
	done
	$(PYTHON) -m compileall -q -d '$(PREFIX)/lib/kstrace' '$(INSTALL_HOME)'
	install -d '$(DESTDIR)$(PREFIX)/bin' '$(INSTALL_DOCS)'
	ln -sf ../lib/kstrace/kstrace '$(DESTDIR)$(PREFIX)/bin/kstrace'
	cp -R README.md LICENSE Documentation '$(INSTALL_DOCS)'

uninstall:
	rm -rf '$(INSTALL_HOME)' '$(INSTALL_DOCS)' '$(DESTDIR)$(PREFIX)/bin/kstrace'
