//! `CLVK_CHECK` and `clvk check`.

mod host;
mod kernels;
mod output;

use std::time::Duration;

use serde_json::Value;
use tests::{Child, Output, Sandbox, run_with_limit};

/// A body prints this last, since its status cannot tell a finding from a panic.
const DONE: &str = "the body is done";

fn checked(body: impl FnOnce()) -> Child {
    Child::of(|| {
        body();
        println!("{DONE}");
    })
}

/// Runs the child under these checks, and returns what they found.
fn findings(child: &Child, checks: &str) -> (Vec<Value>, Output) {
    let sandbox = Sandbox::checked();
    let file = sandbox.path("findings");
    let mut command = child.command(&sandbox);
    let output =
        run_with_limit(command.env("CLVK_CHECK", checks).env("CLVK_CHECK_JSON", &file), Duration::from_secs(300));
    assert!(output.stdout.contains(DONE), "{}", output.stderr);
    sandbox.check();
    let lines = std::fs::read_to_string(file).unwrap_or_default();
    let lines = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let found: Vec<_> = lines.filter_map(|line| line.get("finding").cloned()).collect();
    assert_eq!(output.status.unwrap().code(), Some(i32::from(!found.is_empty())), "{}", output.stderr);
    (found, output)
}

fn texts<'a>(found: &'a [Value], field: &str) -> Vec<&'a str> {
    found.iter().map(|finding| finding[field].as_str().unwrap()).collect()
}
