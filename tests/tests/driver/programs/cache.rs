//! The disk cache: what it saves, and that it never gives a stale or damaged answer.

use std::fs;
use std::path::Path;

use tests::Child;

#[cfg(unix)]
use super::toolchain::{clang_in_use, write_script};
use super::{result_of, storing};

fn build_and_run() {
    let cl = tests::open();
    assert_eq!(result_of(&cl, &cl.build(storing("(int)exp2(*out + 5.5f)"), "")), 45);
}

fn entries(dir: &Path) -> Vec<std::path::PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "clvk")).collect()
}

#[cfg(unix)]
#[test]
fn a_second_process_needs_no_compiler_until_the_cache_is_damaged() {
    let child = Child::of(build_and_run);
    let dir = tempfile::tempdir().unwrap();
    let [cache, clang, runs] = ["cache", "wrapper", "runs"].map(|name| dir.path().join(name));
    write_script(&clang, &format!("printf . >> '{}'; exec '{}' \"$@\"", runs.display(), clang_in_use()));
    let compilations = |more: &[(&str, &str)]| {
        fs::write(&runs, "").unwrap();
        let settings = [("CLVK_CACHE_DIR", cache.to_str().unwrap()), ("CLVK_CLANG", clang.to_str().unwrap())];
        child.run(&[&settings, more].concat());
        fs::read(&runs).unwrap().len()
    };
    assert_eq!([compilations(&[]), compilations(&[])], [1, 0]);
    assert_eq!(compilations(&[("CLVK_CACHE", "off")]), 1);
    let had_doubles = tests::open().has("cl_khr_fp64");
    assert_eq!(compilations(&[("CLVK_FP64", "off")]), usize::from(had_doubles), "another device");

    for path in entries(&cache) {
        let bytes = fs::read(&path).unwrap();
        fs::write(&path, &bytes[..bytes.len() - 1]).unwrap();
    }
    assert_eq!([compilations(&[]), compilations(&[])], [1, 0]);

    fs::write(&clang, fs::read_to_string(&clang).unwrap() + "# upgraded\n").unwrap();
    assert_eq!(compilations(&[]), 1, "another toolchain");
}

#[test]
fn a_folder_that_cannot_be_written_is_a_miss() {
    let child = Child::of(build_and_run);
    // Permissions do not stop root, but nobody can make a folder inside a file.
    let file = tempfile::NamedTempFile::new().unwrap();
    child.run(&[("CLVK_CACHE_DIR", file.path().join("cache").to_str().unwrap())]);
}

#[test]
fn processes_share_one_cold_cache() {
    let child = Child::of(build_and_run);
    let (dir, sandbox) = (tempfile::tempdir().unwrap(), tests::Sandbox::plain(&tests::icd()));
    let start =
        |_| child.command(&sandbox).env("CLVK_CACHE_DIR", dir.path()).stdout(std::process::Stdio::null()).spawn();
    for process in [(); 4].map(start) {
        assert!(process.unwrap().wait().unwrap().success());
    }
    let shared = entries(dir.path()).len();
    assert!(start(()).unwrap().wait().unwrap().success());
    assert!(shared > 0 && entries(dir.path()).len() == shared);
}

#[cfg(unix)]
#[test]
fn a_killed_process_or_a_full_disk_leaves_a_usable_cache() {
    use std::os::unix::process::ExitStatusExt;
    use std::time::Duration;

    let child = Child::of(|| {
        if let Ok(fault) = std::env::var("FAULT") {
            let cl = tests::open();
            // No file can grow past this, which is room for the source but not for its SPIR-V. Going past it kills
            // the process in the middle of the write, or with the signal ignored fails as on a full disk.
            let limit = libc::rlimit { rlim_cur: 40_000, rlim_max: 40_000 };
            // SAFETY: the settings are this process's own, and the limits are valid.
            unsafe {
                libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
                libc::setrlimit(libc::RLIMIT_FSIZE, &limit);
                libc::signal(libc::SIGXFSZ, if fault == "kill" { libc::SIG_DFL } else { libc::SIG_IGN });
            }
            drop(cl.build(long_source(), ""));
        } else {
            let cl = tests::open();
            assert_eq!(result_of(&cl, &cl.build(long_source(), "")), 2048);
        }
    });
    for fault in ["kill", "full"] {
        let sandbox = tests::Sandbox::plain(&tests::icd());
        let run = |settings: &[(&str, &str)]| {
            tests::run_with_limit(child.command(&sandbox).envs(settings.iter().copied()), Duration::from_secs(120))
        };
        // Probes would allocate lavapipe's memory, which is a file too.
        let status = run(&[("FAULT", fault), ("CLVK_PROBES", "never")]).status.unwrap();
        assert!(if fault == "kill" { status.signal() == Some(libc::SIGXFSZ) } else { status.success() }, "{status}");
        run(&[]).expect_success();
    }
}

#[cfg(unix)]
fn long_source() -> String {
    let table = "#define A 2048, 1, 2, 3, 4, 5, 6, 7,
#define B A A A A A A A A
#define C B B B B B B B B
\
                 #define D C C C C C C C C
constant int table[] = { D D D D D D D D D D D D };
";
    table.to_owned() + &storing("table[*out]")
}

#[test]
fn a_changed_or_shadowed_header_is_seen() {
    let cl = tests::open();
    let dirs = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let [first, second] = dirs.each_ref().map(|dir| dir.path());
    let source = format!("#include \"outer.h\"\n{}", storing("VALUE"));
    let value = || result_of(&cl, &cl.build(&source, &format!("-I{} -I{}", first.display(), second.display())));

    fs::write(second.join("outer.h"), "#include <inner.h>\n").unwrap();
    fs::write(second.join("inner.h"), "#define VALUE 1\n").unwrap();
    assert_eq!([value(), value()], [1, 1]);
    fs::write(second.join("inner.h"), "#define VALUE 2\n").unwrap();
    assert_eq!(value(), 2);
    fs::write(first.join("inner.h"), "#define VALUE 3\n").unwrap();
    assert_eq!(value(), 3);
    fs::write(first.join("inner.h"), "#if __has_include(<late.h>)\n#define VALUE 5\n#else\n#define VALUE 4\n#endif\n")
        .unwrap();
    assert_eq!(value(), 4);
    fs::write(second.join("late.h"), "").unwrap();
    assert_eq!(value(), 5);
}

#[cfg(unix)]
#[test]
fn a_header_that_is_replaced_during_a_build_is_not_remembered() {
    let cl = tests::open();
    // Clang waits at the pipe, after it has read the header, until the header has been replaced.
    for replacement in ["older file", "none"] {
        let dirs = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let [first, second] = dirs.each_ref().map(|dir| dir.path());
        let (header, new, pipe) = (first.join("value.h"), second.join("value.h"), first.join("pause.h"));
        fs::write(&header, "#define VALUE 1\n").unwrap();
        fs::write(&new, "#define VALUE 2\n").unwrap();
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        let source = format!("#include <value.h>\n#include <pause.h>\n{}", storing("VALUE"));
        let value = || result_of(&cl, &cl.build(&source, &format!("-I{} -I{}", first.display(), second.display())));
        fs::write(first.join("empty.h"), "").unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let _writer = fs::File::create(&pipe).unwrap();
                match replacement {
                    "none" => fs::remove_file(&header).unwrap(),
                    _ => fs::rename(&new, &header).unwrap(),
                }
                fs::rename(first.join("empty.h"), &pipe).unwrap();
            });
            assert_eq!(value(), 1);
        });
        assert_eq!(value(), 2, "replaced by {replacement}");
    }
}

#[cfg(unix)]
#[test]
fn a_header_that_was_skipped_is_still_watched() {
    let cl = tests::open();
    let dir = tempfile::tempdir().unwrap();
    let (first, second) = (dir.path().join("first.h"), dir.path().join("second.h"));
    let source = storing("0\n#include <first.h>\n#include <second.h>\n");
    let value = || result_of(&cl, &cl.build(&source, &format!("-I{}", dir.path().display())));
    fs::write(&first, "#pragma once\n+ 1\n").unwrap();
    for _ in 0..2 {
        std::os::unix::fs::symlink(&first, &second).unwrap();
        assert_eq!([value(), value()], [1, 1], "a link");
        fs::remove_file(&second).unwrap();
        fs::copy(&first, &second).unwrap();
        assert_eq!([value(), value()], [2, 2], "a copy");
        fs::remove_file(&second).unwrap();
    }
}
