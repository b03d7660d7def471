# Wrappers for CMake commands. Each target installs what it needs. docs/building.md lists them and their variables.

# The GPU kit runs on other machines, so it cannot be built for this one's processor.
PRESET ?= $(if $(filter gpu-kit,$(MAKECMDGOALS)),release,default)
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
PREFIX ?= /usr/local
FUZZ_SECONDS ?= 300
SANITIZED_LAYERS ?= tensor autograd ops nn models data
LATEST_PREFIX := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/camfgp/latest
BUILD := $(if $(filter default,$(PRESET)),build,build-$(PRESET))

# CMake reads these when it first configures a directory. Expanded late, as the tools may have just been installed.
CMAKE_ENVIRONMENT = $(if $(shell command -v ninja),CMAKE_GENERATOR=Ninja) \
        $(if $(shell command -v ccache),$(foreach language,C CXX CUDA,CMAKE_$(language)_COMPILER_LAUNCHER=ccache))
# Relative paths let clones share ccache entries.
export CCACHE_BASEDIR ?= $(CURDIR)
# ccache otherwise declines every source that uses the precompiled header.
export CCACHE_SLOPPINESS ?= pch_defines,time_macros

BUILD_TARGET := cmake --build $(BUILD) --parallel $(JOBS) --target
LINT_PYTHON := scripts/python.sh -r scripts/requirements.txt
REFERENCE_PYTHON := $(LINT_PYTHON) -r tests/reference/requirements.txt
PAGE_PYTHON := scripts/python.sh -r tests/pages/requirements.txt
WHEEL_PYTHON := $(LINT_PYTHON) -r tests/packages/requirements.txt
# The wheel is unpacked here, and the checks import it.
SITE := $(BUILD)/packages/site
SITE_PYTHON := CAMFGP_BUILD=$(BUILD) PYTHONPATH=$(abspath $(SITE)) $(WHEEL_PYTHON)
CXX_FILES = $(wildcard $(shell git ls-files -co --exclude-standard '*.h' '*.c' '*.cpp' '*.cuh' '*.cu'))

.PHONY: program test demo install package gpu-kit wheel site lint format page-test package-test interface-bench \
        peer-check peer-bench op-bench fit-baselines search-bench sweep fuzz sanitize-test configure packages lint-packages
.NOTPARALLEL:

program: configure
	$(BUILD_TARGET) camfgp

test: configure
	$(BUILD_TARGET) all
	ctest --test-dir $(BUILD) --output-on-failure --no-tests=error

demo: program
	scripts/demo.sh $(BUILD)/camfgp $(BUILD)/demo

install: configure
	$(BUILD_TARGET) camfgp camfgp_c
	cmake --install $(BUILD) --prefix $(PREFIX)

package: configure
	@scripts/install-packages.sh dpkg-dev=dpkg-shlibdeps file=file
	$(BUILD_TARGET) camfgp camfgp_c
	rm -f $(BUILD)/packages/*.tar.gz $(BUILD)/packages/*.deb
	SOURCE_DATE_EPOCH=$$(git log -1 --format=%ct) cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)/packages

gpu-kit: configure
	@scripts/install-packages.sh xz-utils=xz
	@test -d $(BUILD)/tests/gpu_kit && grep -q '"command": "[^ ]*nvcc ' $(BUILD)/compile_commands.json || \
	  { echo "make gpu-kit needs the CUDA Toolkit, and a preset with CUDA and tests." >&2; exit 1; }
	$(BUILD_TARGET) gpu_kit_program gpu_tests
	rm -rf $(BUILD)/camfgp-gpu-kit
	cmake --install $(BUILD) --component gpu_kit --strip --prefix $(BUILD)/camfgp-gpu-kit >/dev/null
	tar -C $(BUILD) -I 'xz --lzma2=preset=2,dict=64MiB' -cf $(BUILD)/camfgp-gpu-kit.tar.xz camfgp-gpu-kit
	@du -h $(BUILD)/camfgp-gpu-kit.tar.xz

# The preset's flags, CMake's compiler names and a build directory of equal depth make ccache reuse the objects.
wheel: configure
	@scripts/install-packages.sh python3=python3 python3-dev
	rm -f $(BUILD)/packages/*.whl
	$(CMAKE_ENVIRONMENT) CC="$${CC:-cc}" CXX="$${CXX:-c++}" CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) CMAKE_ARGS="$(CMAKE_ARGS)" \
	  $(WHEEL_PYTHON) -m pip wheel . --no-deps --no-build-isolation --wheel-dir $(BUILD)/packages \
	  -C build-dir=$(BUILD)-wheel -C cmake.args=--preset=$(PRESET)

site: wheel
	rm -rf $(SITE)
	$(WHEEL_PYTHON) -m pip install --quiet --no-deps --target $(SITE) $(BUILD)/packages/*.whl

lint: configure lint-packages
	@echo clang-format && clang-format-22 --dry-run --Werror $(CXX_FILES)
	$(LINT_PYTHON) -m ruff check
	$(LINT_PYTHON) -m ruff format --check
	$(REFERENCE_PYTHON) -m mypy
	$(LINT_PYTHON) scripts/tidy.py $(BUILD) --jobs $(JOBS)

format: lint-packages
	@echo clang-format && clang-format-22 -i $(CXX_FILES)
	$(LINT_PYTHON) -m ruff check --select I --fix
	$(LINT_PYTHON) -m ruff format

page-test: configure
	@scripts/install-packages.sh chromium=chromium python3=python3
	$(BUILD_TARGET) camfgp sample_run_pages
	$(PAGE_PYTHON) tests/pages/check.py $(BUILD)/camfgp $(BUILD)/tests/pages/sample_run_pages $(ARGS)

package-test: package site lint-packages
	@scripts/install-packages.sh qemu-user=qemu-x86_64 libusb-1.0-0 libgl1 libegl1
	$(SITE_PYTHON) -m pytest --quiet -p no:cacheprovider tests/packages $(ARGS)
	$(WHEEL_PYTHON) -m mypy $(SITE)/camfgp $(SITE)/_camfgp_program examples
	$(LINT_PYTHON) scripts/tidy.py $(BUILD)-wheel apps/python

interface-bench: site
	$(BUILD_TARGET) direct_call
	$(SITE_PYTHON) tests/packages/overhead.py

sweep: site
	@scripts/install-packages.sh time=/usr/bin/time
	$(BUILD_TARGET) camfgp direct_call
	$(SITE_PYTHON) -r tests/sweep/requirements.txt tests/sweep/sweep.py $(BUILD)/camfgp $(ARGS)

peer-check: configure
	$(BUILD_TARGET) peer_record peer_ops camfgp
	$(REFERENCE_PYTHON) tests/reference/check.py $(BUILD)/tests/reference/peer_record $(BUILD)/camfgp $(ARGS)
	$(REFERENCE_PYTHON) tests/reference/ops.py $(BUILD)/tests/reference/peer_ops

op-bench: configure
	$(BUILD_TARGET) peer_ops
	$(REFERENCE_PYTHON) tests/reference/ops.py $(BUILD)/tests/reference/peer_ops --bench $(ARGS)

fit-baselines: program
	python3 scripts/fit_baselines.py $(BUILD)/camfgp $(ARGS)

peer-bench: program
	$(REFERENCE_PYTHON) -r tests/reference/runtime-requirements.txt tests/reference/side_by_side.py $(BUILD)/camfgp $(ARGS)

search-bench: configure
	$(BUILD_TARGET) peer_record camfgp
	$(REFERENCE_PYTHON) tests/reference/search_bench.py $(BUILD)/tests/reference/peer_record $(BUILD)/camfgp $(ARGS)

fuzz:
	@scripts/install-packages.sh clang-22=clang++-22 libclang-rt-22-dev
	$(MAKE) configure PRESET=fuzz
	cmake --build build-fuzz --parallel $(JOBS) --target fuzz
	tests/fuzz/run.sh build-fuzz/tests/fuzz $(FUZZ_SECONDS) $(ARGS)

# One instrumented build serves the sanitizers, the fuzzers, the LAZ tests and the libraries' latest releases.
sanitize-test:
	@scripts/install-packages.sh clang-22=clang++-22 libclang-rt-22-dev
	micromamba create --yes --quiet --prefix $(LATEST_PREFIX) --channel conda-forge --file third_party/latest.txt
	$(MAKE) configure PRESET=fuzz CMAKE_ARGS="-DCMAKE_PREFIX_PATH=$(LATEST_PREFIX) -DCAMFGP_LAZPERF=$(LATEST_PREFIX)"
	cmake --build build-fuzz --parallel $(JOBS) --target fuzz $(addprefix test_,$(SANITIZED_LAYERS))
	for layer in $(SANITIZED_LAYERS); do build-fuzz/tests/test_$$layer || exit; done
	CAMFGP_FUZZ_SEED=1 tests/fuzz/run.sh build-fuzz/tests/fuzz 2

configure: packages
	$(strip $(CMAKE_ENVIRONMENT) cmake --preset $(PRESET) $(CMAKE_ARGS))

packages:
	@scripts/prepare-build.sh $(PRESET)

lint-packages:
	@scripts/install-packages.sh clang-format-22=clang-format-22 clang-tidy-22=clang-tidy-22 python3=python3
