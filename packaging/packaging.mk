# Installing and packaging. Included by the Makefile; docs/reference/commands.md lists the result.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
SYSCONFDIR ?= $(if $(filter /usr,$(PREFIX)),/etc,$(PREFIX)/etc)
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/aalog
TOP_PAGES := README.md ARCHITECTURE.md CHANGELOG.md CONTRIBUTING.md LICENSE
BASHDIR ?= $(PREFIX)/share/bash-completion/completions
ZSHDIR ?= $(PREFIX)/share/zsh/site-functions
UNITDIR ?= $(PREFIX)/lib/systemd/system
SYSUSERSDIR ?= $(PREFIX)/lib/sysusers.d

MANUAL := $(BUILD)/manual
INSTALLED_CONFIG = "$(DESTDIR)$(SYSCONFDIR)/aalog/aalog.ini"
INSTALLED_UNIT = "$(DESTDIR)$(UNITDIR)/aalog.service"

.PHONY: install uninstall deb installcheck

# Plain `make` makes all that is installed, so that `sudo make install` writes nothing here.
ifeq ($(CONFIG),release)
all: $(MANUAL).ok
endif

$(BUILD)/write-manual: $(call objects,packaging/manual) \
                       $(filter-out %/cli/main.o,$(call objects,cli)) $(BUILD)/libaalog.a
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(ALL_LDLIBS)

$(MANUAL).ok: $(BUILD)/write-manual $(wildcard packaging/manual/*.in)
	@$(RM) -r $(MANUAL) && mkdir $(MANUAL)
	$< packaging/manual $(MANUAL)
	@touch $@

install: all $(MANUAL).ok
	install -D -m 755 $(BUILD)/aalog "$(DESTDIR)$(BINDIR)/aalog"
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" $(MANUAL)/*.1
	install -D -m 644 $(MANUAL)/aalog.bash "$(DESTDIR)$(BASHDIR)/aalog"
	install -D -m 644 $(MANUAL)/aalog.zsh "$(DESTDIR)$(ZSHDIR)/_aalog"
	install -D -m 644 -t "$(DESTDIR)$(DOCDIR)" $(TOP_PAGES)
	for page in docs/*.md docs/*/*.md; do install -D -m 644 $$page "$(DESTDIR)$(DOCDIR)/$$page" || exit; done
	install -D -m 644 -t "$(DESTDIR)$(DOCDIR)/examples" $$(find examples -type f ! -perm -u+x)
	install -m 755 -t "$(DESTDIR)$(DOCDIR)/examples" $$(find examples -type f -perm -u+x)
	install -D -m 644 packaging/aalog.sysusers "$(DESTDIR)$(SYSUSERSDIR)/aalog.conf"
	install -D -m 644 packaging/aalog.service.in $(INSTALLED_UNIT)
	sed -i 's|@BINDIR@|$(BINDIR)|; s|@SYSCONFDIR@|$(SYSCONFDIR)|' $(INSTALLED_UNIT)
	test -e $(INSTALLED_CONFIG) || install -D -m 644 examples/aalog.ini $(INSTALLED_CONFIG)

# A configuration that was edited stays, as does every log.
uninstall:
	$(RM) "$(DESTDIR)$(BINDIR)/aalog" "$(DESTDIR)$(BASHDIR)/aalog" "$(DESTDIR)$(ZSHDIR)/_aalog"
	$(RM) "$(DESTDIR)$(MANDIR)/man1/aalog.1" "$(DESTDIR)$(MANDIR)/man1"/aalog-*.1
	$(RM) $(INSTALLED_UNIT) "$(DESTDIR)$(SYSUSERSDIR)/aalog.conf"
	$(RM) $(foreach page,$(TOP_PAGES),"$(DESTDIR)$(DOCDIR)/$(page)")
	$(RM) -r "$(DESTDIR)$(DOCDIR)/docs" "$(DESTDIR)$(DOCDIR)/examples"
	if cmp -s examples/aalog.ini $(INSTALLED_CONFIG); then $(RM) $(INSTALLED_CONFIG); fi
	rmdir "$(DESTDIR)$(DOCDIR)" "$(DESTDIR)$(SYSCONFDIR)/aalog" 2>/dev/null || true

DEB_ROOT := $(BUILD)/deb/root

deb:
	@packaging/install-packages build deb
	@$(RM) -r $(BUILD)/deb $(BUILD)/aalog_*.deb
	@$(MAKE) $(AFRESH) install DESTDIR=$(DEB_ROOT) PREFIX=/usr \
	    ZSHDIR=/usr/share/zsh/vendor-completions
	@packaging/deb/build $(DEB_ROOT) $(BUILD)

installcheck: deb
	@packaging/install-packages demo test installcheck
	@$(RUN_TESTS) $(wildcard tests/install/test_*.py)
