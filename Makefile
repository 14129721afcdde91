# Each target installs the system packages that it lacks, builds what it needs, and runs. ARGS goes to what it runs.

# Quoted, for a checkout with spaces in its path.
TARGET := "$(shell mkdir -p "$${CARGO_TARGET_DIR:-target}" && cd "$${CARGO_TARGET_DIR:-target}" && pwd)"
DRIVER := $(TARGET)/release/libclvk.so

.PHONY: build demo test test-programs bench bench-apps random-kernels piglit cts apps profiles drivers
.PHONY: windows cross dist install uninstall deb wheel

build:
	@scripts/install-packages build
	cargo build --release -p clvk

demo: build
	cargo build --release -p tools --bin demo
	$(TARGET)/release/clvk run -- $(TARGET)/release/demo $(TARGET)/mandelbrot.png

# The tests use the debug build, whose compiler verifies its IR after each pass.
test-programs:
	@scripts/install-packages test
	cargo build --workspace --lib --bins --examples

test: test-programs
	cargo test --workspace --no-fail-fast -- $(ARGS)
	$(TARGET)/debug/random-kernels --count 40
	$(TARGET)/debug/random-kernels --floats --count 16 --batch 8
	$(TARGET)/debug/random-kernels --first 40 --count 10 --force scratch,shared-bodies
	$(TARGET)/debug/random-kernels --plant --count 14

random-kernels: test-programs
	$(TARGET)/debug/random-kernels $(or $(ARGS),--count 5000)

bench: build
	@scripts/install-packages bench
	cargo build --release -p tools --bin bench
	$(TARGET)/release/bench $(ARGS)

bench-apps: build
	@scripts/install-packages bench-apps
	python3 -m venv $(TARGET)/applications
	$(TARGET)/applications/bin/pip install -q -r tools/applications/requirements.txt
	$(TARGET)/applications/bin/python tools/applications/compare.py --ours $(DRIVER) $(ARGS)

piglit: build
	@scripts/install-packages piglit
	scripts/conformance.py piglit --icd $(DRIVER) $(ARGS)

cts: build
	@test -n "$(CTS)" || { echo "usage: make cts CTS=<folder of built suites>" >&2; exit 2; }
	@scripts/install-packages test
	scripts/conformance.py cts --folder "$(CTS)" --icd $(DRIVER) $(ARGS)

apps: build
	@scripts/install-packages apps
	scripts/conformance.py apps --icd $(DRIVER) --limit 3600 $(ARGS)

# The tests and piglit's programs, on each kind of small device.
PROFILES := minimal rpi4 adreno6xx moltenvk descriptors
profiles: build test-programs
	@scripts/install-packages piglit
	set -e; for kind in $(PROFILES); do \
	    scripts/on-profile $$kind cargo test --workspace --test kernels --test driver; \
	    scripts/on-profile $$kind scripts/conformance.py piglit program --icd $(DRIVER) --validate --variant $$kind $(ARGS); \
	done
	scripts/on-profile minimal $(TARGET)/debug/random-kernels --count 2000

# The compiler on other GPUs' drivers, which run nothing here, and the tests on SwiftShader, which does.
drivers: test-programs
	@scripts/install-packages ci drivers cross
	scripts/install-drivers arm64
	scripts/install-systems
	scripts/on-lavapipe current scripts/check_drivers.py $(ARGS)
	scripts/on-driver swiftshader $(TARGET)/debug/clvk selftest
	scripts/on-driver swiftshader cargo test --workspace --test kernels
	scripts/on-driver swiftshader cargo test --workspace --test driver -- runtime:: builtins::

# The demo and the tests for Windows, under Wine.
WINDOWS := x86_64-pc-windows-gnu
windows:
	@scripts/install-packages ci windows
	scripts/install-systems windows
	scripts/cross $(WINDOWS) build --workspace --lib --bins --examples
	built=$(TARGET)/cross/$(WINDOWS)/debug; scripts/on-lavapipe current scripts/emulate $(WINDOWS) \
	    "$$built/clvk.exe" run -- "$$built/demo.exe" "$$built/mandelbrot.png"
	scripts/on-lavapipe current scripts/cross $(WINDOWS) test --workspace --no-fail-fast --test kernels --test driver -- $(ARGS)

# The tests with no ICD loader, on a 32-bit host and on pages of 16 KiB. Systems that nothing here runs are type-checked.
# For Android, clippy takes every thread-local value for one that is not constant.
cross: test-programs
	@scripts/install-packages cross
	scripts/install-drivers i386 arm64
	scripts/install-systems
	mkdir -p $(TARGET)/debug/direct && cp $(TARGET)/debug/libclvk.so $(TARGET)/debug/direct/libOpenCL.so
	CLVK_TEST_LOADER=$(TARGET)/debug/direct/libOpenCL.so cargo test --workspace --test kernels --test driver
	set -e; for cargo in i686-unknown-linux-gnu:dev aarch64-unknown-linux-gnu:release; do \
	    target=$${cargo%:*} profile=--profile=$${cargo#*:}; \
	    scripts/cross $$target build $$profile -p clvk; \
	    scripts/cross $$target build $$profile -p tests --examples; \
	    scripts/cross $$target test $$profile -p tests --test kernels; \
	    scripts/cross $$target test $$profile -p tests --test driver -- --test-threads 1 runtime::; \
	done
	set -e; for target in aarch64-pc-windows-msvc aarch64-apple-darwin aarch64-linux-android; do \
	    scripts/cross $$target clippy --workspace --all-targets -- -D warnings -A clippy::missing_const_for_thread_local; \
	done

dist: build
	if [ "$$(uname -o 2>/dev/null)" = GNU/Linux ]; then \
	    scripts/install-packages windows cross && scripts/install-systems linkers; \
	fi
	scripts/dist $(ARGS)

# `make build && sudo make install` needs no cargo as root. Both take PREFIX and DESTDIR.
install: $(shell test -f $(DRIVER) || echo build)
	scripts/install install

uninstall:
	scripts/install uninstall

deb: build
	scripts/install deb

wheel: build
	@scripts/install-packages wheel
	python3 -m pip wheel --no-deps --wheel-dir $(TARGET)/release .
