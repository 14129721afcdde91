//! The command, its status, and users' text in its output.

use tests::open;

use super::{checked, findings};

#[cfg(unix)]
#[test]
fn the_status_is_the_programs_unless_something_is_found() {
    use tests::{Sandbox, built};

    use crate::command::clvk;

    let (sandbox, demo) = (Sandbox::checked(), built("demo"));
    let status = |arguments: &[&str]| clvk(&sandbox, arguments, &[]).status.unwrap().code();
    assert_eq!(status(&["check", "--", demo.to_str().unwrap(), "out.png"]), Some(0));
    assert_eq!(status(&["check", "--", "sh", "-c", "exit 7"]), Some(7));
    assert_eq!(status(&["check", "--only", "typo", "--", "true"]), Some(2));
    // A test runner may hide the status of the process that found something.
    let runner = r#"echo '{}' >> "$CLVK_CHECK_JSON""#;
    assert_eq!(status(&["check", "--json", "with space.json", "--", "sh", "-c", runner]), Some(1));
    assert_eq!(std::fs::read_to_string(sandbox.path("with space.json")).unwrap(), "{}\n");
    sandbox.check();
}

#[cfg(unix)]
#[test]
fn a_finding_that_a_test_runner_captured_is_shown_at_the_exit() {
    let child = checked(|| {
        let (cl, sink) = (open(), std::fs::File::create("/dev/null").unwrap());
        let kernel = cl.kernel("kernel void k(global int *p) { p[1] = 0; }", "k");
        // SAFETY: descriptor 2 stays open, and `kept` is this test's own.
        unsafe {
            let kept = libc::dup(2);
            libc::dup2(std::os::fd::AsRawFd::as_raw_fd(&sink), 2);
            cl.run(kernel.set(&[&cl.zeros::<i32>(1)]), &[1], &[]);
            cl.finish();
            libc::dup2(kept, 2);
        }
    });
    let (_, output) = findings(&child, "bounds");
    assert_eq!(output.stderr.matches("p[1] = 0;").count(), 1, "{}", output.stderr);
}

#[test]
fn source_text_stays_text() {
    let child = checked(|| {
        let cl = open();
        let source = b"\xef\xbb\xbfkernel void k(global int *p) {\r\n p[1] = 0; /* \"\\ \x1b[31m \xe9 */\r\n}\r\n";
        cl.run(cl.build(source, "").kernel("k").set(&[&cl.zeros::<i32>(1)]), &[1], &[]);
    });
    let (found, output) = findings(&child, "bounds");
    assert_eq!(found[0]["stack"][0]["text"], "p[1] = 0; /* \"\\ \x1b[31m \u{fffd} */");
    assert!(output.stderr.contains("\\u{1b}[31m") && !output.stderr.contains('\x1b'), "{}", output.stderr);
}
