//! The `clvk` command.

use std::fs;
use std::time::Duration;

use os::places::NAMES;
use tests::{Output, Sandbox, built, run_with_limit};

pub fn clvk(sandbox: &Sandbox, arguments: &[&str], settings: &[(&str, &str)]) -> Output {
    let mut command = sandbox.command(built("clvk"));
    command.args(arguments).envs(settings.iter().copied()).current_dir(sandbox.path(""));
    run_with_limit(&mut command, Duration::from_secs(120))
}

#[test]
fn doctor_runs_a_kernel_and_names_cures() {
    let sandbox = Sandbox::checked();
    let report = clvk(&sandbox, &["doctor"], &[("CLVK_TYPO", "1")]).expect_success().stdout;
    assert!(report.contains("gives the right result") && report.contains("CLVK_TYPO=1 (not a setting"), "{report}");
    assert!(report.contains("0: clvk-rs (comes first") || !cfg!(target_os = "linux"), "{report}");
    sandbox.check();

    let faults = [("CLVK_CLANG", NAMES.getting_clang), ("CLVK_DEVICE", NAMES.getting_vulkan)];
    for (setting, cure) in faults {
        let output = clvk(&sandbox, &["doctor"], &[(setting, "/nonexistent")]);
        assert!(!output.succeeded() && output.stdout.contains(cure), "{}", output.stdout);
    }
}

#[test]
fn probes_agree_with_the_table_and_run_once() {
    let sandbox = Sandbox::checked();
    let arithmetic = |settings: &[(&str, &str)]| {
        let report = clvk(&sandbox, &["doctor"], settings).stdout;
        let lines = report.lines().skip_while(|line| !line.contains("Arithmetic,")).take(5);
        lines.map(|line| line.trim().to_owned()).collect::<Vec<_>>()
    };
    tests::require!(std::env::var_os("CLVK_PROFILE").is_none(), "a profile is never probed");
    // The first probe gets no memory. That gives no answer, and none is kept.
    let starved = [("CLVK_PROBES", "always"), ("CLVK_MEMORY_LIMIT", "0")];
    assert_eq!(arithmetic(&starved)[0], "Arithmetic, from the table of quirks");
    let measured = arithmetic(&[("CLVK_PROBES", "always")]);
    assert_eq!(measured[0], "Arithmetic, measured by probes");
    assert_eq!(arithmetic(&starved), measured);
    assert_eq!(arithmetic(&[])[1..], measured[1..]);
    sandbox.check();
}

#[cfg(unix)]
#[test]
fn a_reader_that_has_left_causes_no_message() {
    let (_, unread) = std::io::pipe().unwrap();
    let output = Sandbox::checked().command(built("clvk")).arg("cache").stdout(unread).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
}

#[cfg(target_os = "linux")]
#[test]
fn run_gives_a_program_this_driver_alone() {
    if !tests::have_tool("clinfo") {
        return;
    }
    let sandbox = Sandbox::plain("another-driver.so".as_ref());
    let list = clvk(&sandbox, &["run", "--", "clinfo", "-l"], &[]).expect_success().stdout;
    assert!(list.starts_with("Platform #0: clvk-rs") && !list.contains("Platform #1"), "{list}");
    assert_eq!(clvk(&sandbox, &["run", "sh", "-c", "exit 7"], &[]).status.unwrap().code(), Some(7));
    assert!(clvk(&sandbox, &["run", "no-such-program"], &[]).stderr.contains("no-such-program"));
}

#[test]
fn compile_shows_each_stage_and_cache_clears_them() {
    let sandbox = Sandbox::plain(&tests::icd());
    fs::create_dir(sandbox.path("my kernels")).unwrap();
    fs::write(sandbox.path("my kernels/beside.h"), "#define STEP 12345\n").unwrap();
    let source =
        "#include \"beside.h\"\nkernel void up(global int *p) { *p += STEP * N; }\nkernel void nothing(void) {}";
    fs::write(sandbox.path("my kernels/two.cl"), source).unwrap();
    let compile = |more: &[&str]| clvk(&sandbox, &[&["compile", "my kernels/two.cl"], more].concat(), &[]);

    let failed = compile(&["-o", "out"]);
    assert!(!failed.succeeded() && failed.stderr.contains("my kernels/two.cl:2:46: error"), "{}", failed.stderr);
    let ir = compile(&["--emit", "ir", "--kernel", "up", "--options", "-DN=2"]).expect_success().stdout;
    assert!(ir.contains("24690") || ir.contains("0x6072"), "{ir}");
    let shown = |more: &[&str]| compile(&[&["--kernel", "up", "--options", "-DN=2"], more].concat());
    assert!(shown(&["--emit", "vulkan-text"]).expect_success().stdout.contains("OpEntryPoint GLCompute"));
    let traced = shown(&["--print-after", "specialize", "--time-passes"]).expect_success().stderr;
    assert!(traced.contains("after specialize\nblock0") && traced.contains("\n  lay-out-memory "), "{traced}");
    assert!(shown(&["--print-after", "nonsense"]).stderr.contains("invalid value 'nonsense'"));
    compile(&["--emit", "vulkan", "--device", "-o", "out", "--options", "-DN=2"]).expect_success();
    for name in ["out/up.spv", "out/nothing.spv"] {
        assert!(fs::read(sandbox.path(name)).unwrap().starts_with(&0x0723_0203_u32.to_ne_bytes()));
    }

    assert!(!clvk(&sandbox, &["cache"], &[]).expect_success().stdout.contains(": 0 entries"));
    assert!(clvk(&sandbox, &["cache", "clear"], &[]).expect_success().stdout.contains(": 0 entries"));
}

#[cfg(target_os = "linux")]
#[test]
fn an_installation_works_and_leaves_nothing_behind() {
    let sandbox = Sandbox::plain(&tests::icd());
    let staged = sandbox.path("staged root");
    let script = |action| {
        let mut command = sandbox.command(tests::repository().join("scripts/install"));
        command
            .arg(action)
            .env("BUILT", built("clvk").parent().unwrap())
            .env("DESTDIR", &staged)
            .env("PREFIX", "/opt/cl");
        run_with_limit(&mut command, Duration::from_secs(120)).expect_success();
    };
    let [command, library, icd] =
        ["opt/cl/bin/clvk", "opt/cl/lib/clvk-rs/libclvk.so", "etc/OpenCL/vendors/clvk-rs.icd"]
            .map(|path| staged.join(path));

    script("install");
    assert_eq!(fs::read_to_string(&icd).unwrap(), "/opt/cl/lib/clvk-rs/libclvk.so\n");
    let report =
        run_with_limit(sandbox.command(&command).arg("doctor"), Duration::from_secs(120)).expect_success().stdout;
    assert!(report.contains(library.to_str().unwrap()), "{report}");

    script("uninstall");
    assert!(![command, library, icd, staged.join("opt/cl/share/doc/clvk-rs")].iter().any(|path| path.exists()));
}

#[cfg(target_os = "linux")]
#[test]
fn packages_have_names_for_each_package_manager() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let cases = [
        ("dnf", "rpm", "vulkan-loader"),
        ("pacman", "pacman", "vulkan-swrast"),
        ("pkg", "dpkg-query", "ocl-icd"),
        ("brew", "brew", "molten-vk"),
    ];
    for (manager, query, expected) in cases {
        // The only programs in reach are the script's own tools, and stand-ins that say what they were asked.
        let sandbox = Sandbox::plain(&tests::icd());
        for tool in ["awk", "bash", "cat", "grep"] {
            symlink(format!("/usr/bin/{tool}"), sandbox.path(tool)).unwrap();
        }
        for stand_in in [manager, query, "id"] {
            let text = "#!/bin/sh\ncase $1 in -u) echo 0 ;; install | -S) echo \"asked: $*\" ;; *) exit 1 ;; esac\n";
            fs::write(sandbox.path(stand_in), text).unwrap();
            fs::set_permissions(sandbox.path(stand_in), fs::Permissions::from_mode(0o755)).unwrap();
        }
        let mut command = sandbox.command(tests::repository().join("scripts/install-packages"));
        command.arg("test").env("PATH", sandbox.path("")).envs((manager == "pkg").then_some(("TERMUX_VERSION", "1")));
        let output = run_with_limit(&mut command, Duration::from_secs(60)).expect_success().stdout;
        let asked: Vec<_> = output.lines().find(|line| line.starts_with("asked:")).expect(&output).split(' ').collect();
        assert!(
            asked.contains(&expected)
                && asked.iter().any(|name| ["clang", "llvm"].contains(name))
                && !output.contains("equivalent"),
            "{output}"
        );
    }
}
