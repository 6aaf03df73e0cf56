# The db-export tests start a PostgreSQL server of their own, and run perf's exporter, which needs Qt.
DBEXPORT_PACKAGES := postgresql python3-psycopg linux-perf python3-pyside2.qtsql libqt5sql5-sqlite

CHECK_PACKAGES += $(DBEXPORT_PACKAGES)
BENCH_PACKAGES += $(DBEXPORT_PACKAGES)
LINT_PACKAGES += python3-psycopg
