CHECK_PACKAGES += dpkg-dev groff-base
