//! `clvk profile`.

use serde_json::Value;
use tests::{Sandbox, built};

use crate::command::clvk;

#[test]
fn the_table_and_the_timeline_cover_every_process() {
    let (sandbox, demo) = (Sandbox::checked(), built("demo"));
    let twice = ["sh", "-c", r#""$0" a.png && "$0" b.png && exit 3"#, demo.to_str().unwrap()];
    let output = clvk(&sandbox, &[&["profile", "--trace", "trace.json", "--"], &twice[..]].concat(), &[]);
    assert_eq!(output.status.unwrap().code(), Some(3), "{}", output.stderr);
    sandbox.check();

    let events: Vec<Value> = serde_json::from_slice(&std::fs::read(sandbox.path("trace.json")).unwrap()).unwrap();
    let launches: Vec<_> = events.iter().filter(|event| event["cat"] == "kernel").collect();
    assert!(launches.len() == 2 && launches[0]["pid"] != launches[1]["pid"], "{launches:?}");
    let count_of = |name: &str| {
        let row = output.stderr.lines().find(|line| line.ends_with(&format!("  {name}")));
        row.and_then(|row| row.split_whitespace().next())
    };
    for name in [launches[0]["name"].as_str().unwrap(), "read", "allocation", "build a program"] {
        assert_eq!(count_of(name), Some("2"), "{name} in {}", output.stderr);
    }
    assert!(output.stderr.contains("Idle for "), "{}", output.stderr);
}

#[test]
fn a_program_with_no_work_gets_an_empty_timeline() {
    let sandbox = Sandbox::checked();
    let output = clvk(&sandbox, &["profile", "--trace", "trace.json", "--", "true"], &[]).expect_success();
    assert!(output.stderr.contains("no work"), "{}", output.stderr);
    assert_eq!(std::fs::read_to_string(sandbox.path("trace.json")).unwrap(), "[]\n");
}
