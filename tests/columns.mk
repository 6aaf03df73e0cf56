# make check-conda   the tests that need pyarrow, Polars and DuckDB, which Debian lacks. It takes
#                    them from conda-forge with micromamba, and builds kstrace for that Python.

CHECK_PACKAGES += python3-numpy python3-pandas python3-dask python3-distributed libkshark-dev \
	kernelshark xvfb libgl1-mesa-dri fonts-freefont-ttf git
BENCH_PACKAGES += python3-numpy libkshark-dev

CONDA_ENVIRONMENT ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/kstrace/conda
# For every Python from conda-forge, so that only the files that use Python are compiled again.
CONDA_BUILD := BUILD=build-conda CFLAGS=-O1
CONDA_PACKAGES := python=3.12 pytest pytest-xdist zstandard numpy pandas pyarrow polars python-duckdb \
	dask-core distributed matplotlib-base
CONDA_TESTS = $(wildcard tests/e2e/test_columns_arrow.py tests/e2e/test_columns_tables.py \
	tests/e2e/test_dask*.py tests/e2e/test_parquet*.py tests/e2e/test_pip.py tests/e2e/test_isolation.py) \
	tests/e2e/test_bounds.py tests/e2e/test_sql_library.py tests/e2e/test_label_tables.py tests/e2e/test_outputs.py tests/damage/test_campaign.py \
	tests/e2e/test_released_outputs.py::test_parquet \
	tests/e2e/test_archives.py::test_python_can_load_its_own_libraries_after_an_archive \
	$(addprefix tests/e2e/test_manual.py::test_,commands_of_parquet the_python_api_from_top_to_bottom)

.PHONY: check-conda conda-environment

conda-environment:
	@if [ "$$(cat '$(CONDA_ENVIRONMENT)/kstrace-packages' 2>/dev/null)" != '$(CONDA_PACKAGES)' ]; then \
		command -v micromamba >/dev/null || \
			{ echo 'make check-conda needs micromamba on PATH' >&2; exit 1; }; \
		micromamba create -q -y -p '$(CONDA_ENVIRONMENT)' -c conda-forge $(CONDA_PACKAGES) && \
		echo '$(CONDA_PACKAGES)' > '$(CONDA_ENVIRONMENT)/kstrace-packages'; \
	fi

check-conda: install-build-packages conda-environment
	@+$(BUILD_ALL) PYTHON='$(CONDA_ENVIRONMENT)/bin/python' $(CONDA_BUILD)
	'$(CONDA_ENVIRONMENT)/bin/python' -c 'import duckdb, distributed, polars, pyarrow'
	KSTRACE_BUILD=build-conda '$(CONDA_ENVIRONMENT)/bin/python' -m pytest --numprocesses=auto \
		$(or $(TESTS),$(CONDA_TESTS))
