//! Runs the before-and-after files in `tests/passes/`. docs/compiler.md describes them.
//!
//! `NAME.ir` and `NAME.CASE.ir` test the pass `NAME`. For `write`, what comes after is the disassembled shader.

use std::path::{Path, PathBuf};
use std::{env, fs};

use cranelift_entity::PrimaryMap;
use serde::{Deserialize, Serialize};

use crate::context::{Callees, Launch};
use crate::error::Result;
use crate::ir::{Function, FunctionId, Layout, VariableData, text, verify};
use crate::passes::{Environment, all_passes};
use crate::{Arg, ArgFacts, ArgKind, Data, Kernel, Shader, Target, Variant};

/// With this variable set, each file's last section is rewritten to be what the pass gives.
const UPDATE: &str = "CLVK_TEST_UPDATE";
const AFTER: &str = "\n--- after\n";

type Outcome<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// What a file can change, with lines such as `set target.features.subgroup_size = 8`. The value is JSON.
#[derive(Serialize, Deserialize)]
struct Setup {
    target: Target,
    variant: Variant,
    /// All of it is one constant, `&data0`.
    data: Data,
    /// What earlier passes have decided.
    shader: Shader,
    /// The size of the argument that is passed by value.
    value_bytes: u32,
}

impl Setup {
    /// The kernel takes two buffers, an `int` and 256 bytes of local memory, and runs in groups of 64.
    fn parse(header: &str) -> Outcome<Self> {
        let buffer = ArgFacts::Buffer { aligned: true, exclusive: true, one_high_word: true };
        let variant = Variant {
            local_size: [64, 1, 1],
            enqueued_local_size: [64, 1, 1],
            plain_range: true,
            args: vec![buffer, buffer, ArgFacts::Value, ArgFacts::Local { bytes: 256 }],
            ..Variant::default()
        };
        let usual = Setup {
            target: Target::with_everything(),
            variant,
            data: Data::default(),
            shader: Shader::default(),
            value_bytes: 4,
        };
        let mut setup = serde_json::to_value(usual)?;
        for line in header.lines().filter(|line| !line.is_empty() && !line.starts_with("//")) {
            let setting = line.strip_prefix("set ").and_then(|line| line.split_once(" = "));
            let (path, value) = setting.ok_or_else(|| format!("`{line}` is not `set FIELD = VALUE`"))?;
            let field = setup.pointer_mut(&format!("/{}", path.replace('.', "/")));
            *field.ok_or_else(|| format!("there is no field `{path}`"))? = serde_json::from_str(value)?;
        }
        Ok(serde_json::from_value(setup)?)
    }
}

fn kernel(value_bytes: u32) -> Kernel {
    let arg = |kind| Arg {
        kind,
        name: String::new(),
        type_name: String::new(),
        is_const: false,
        is_restrict: false,
        is_volatile: false,
    };
    let kinds = [ArgKind::Global, ArgKind::Global, ArgKind::Value { size: value_bytes }, ArgKind::Local];
    Kernel { args: kinds.map(arg).to_vec(), ..Kernel::default() }
}

/// The sections `--- function` and `--- pure function`, which are numbered from 0, and whether each is pure.
struct Functions(PrimaryMap<FunctionId, (Function, bool)>, Target);

impl Callees for Functions {
    fn body(&self, id: FunctionId) -> Result<&Function> {
        Ok(&self.0[id].0)
    }

    fn is_pure(&self, id: FunctionId) -> bool {
        self.0[id].1
    }

    fn is_builtin(&self, id: FunctionId) -> bool {
        self.is_pure(id)
    }

    fn target(&self) -> &Target {
        &self.1
    }

    /// The first function stands for the library's.
    fn denormal_arithmetic(&self) -> Result<(FunctionId, &Function)> {
        let id = FunctionId::from_u32(0);
        Ok((id, self.body(id)?))
    }
}

/// What the pass called `name` makes of a file's input, which is all but its last section.
fn run(name: &str, input: &str) -> Outcome<String> {
    let mut sections = input.split("\n--- ");
    let Setup { target, variant, data, shader, value_bytes } = Setup::parse(sections.next().unwrap_or(""))?;
    let (mut functions, mut before) = (Functions(PrimaryMap::new(), target), None);
    for section in sections {
        let (title, body) = section.split_once('\n').unwrap_or((section, ""));
        let func = text::parse(body).map_err(|error| format!("in `--- {title}`: {error}"))?;
        match title {
            "function" | "pure function" => drop(functions.0.push((func, title == "pure function"))),
            "before" => before = Some(func),
            _ => return Err(format!("no section is called `{title}`").into()),
        }
    }
    let before = before.ok_or("there is no section `--- before`")?;

    let layout = Layout { size: data.bytes.len() as u64, align: 16 };
    let variables = PrimaryMap::from_iter([VariableData { layout, offset: 0, is_constant: true }]);
    let (kernel, debug_info) = (&kernel(value_bytes), &Default::default());
    let launch = Launch { target: &target, kernel, variant: &variant, variables: &variables, data: &data, debug_info };
    if name == "write" {
        return Ok(crate::disassemble(&crate::write::write(&before, shader, &launch)?.words)?);
    }
    let pass = all_passes().into_iter().find(|pass| pass.name == name).ok_or("no pass has this file's name")?;
    let mut environment = Environment { launch, callees: &functions, shader };
    let (after, _) = pass.run(before.clone(), &functions, Some(&mut environment))?;
    verify(&after)?;
    if !environment.shader.quantities.is_empty() {
        return Ok(format!("quantities {:?}\n", environment.shader.quantities));
    }
    if text::are_equal(&before, &after) {
        return Ok("unchanged\n".into());
    }
    Ok(after.to_string())
}

fn check(path: &Path) -> Outcome<()> {
    let contents = fs::read_to_string(path)?;
    let (input, expected) = contents.split_once(AFTER).ok_or("there is no section `--- after`")?;
    let found = run(pass_of(path), input)?;
    if found == expected {
        return Ok(());
    }
    if env::var_os(UPDATE).is_some() {
        return Ok(fs::write(path, [input, AFTER, &found].concat())?);
    }
    Err(format!("the pass gives what follows. If that is right, run again with {UPDATE}=1.\n{found}").into())
}

fn files() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes");
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

fn pass_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()?.split('.').next()).unwrap()
}

#[test]
fn passes_give_what_their_files_expect() {
    let failures = files().into_iter().filter_map(|path| Some(format!("{}: {}", path.display(), check(&path).err()?)));
    let failures: Vec<String> = failures.collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn every_pass_has_a_file_in_which_it_changes_something() {
    let shows_a_change = |path: &PathBuf| !fs::read_to_string(path).unwrap().ends_with("\nunchanged\n");
    let files: Vec<PathBuf> = files().into_iter().filter(shows_a_change).collect();
    let mut untested = crate::pass_names();
    untested.retain(|&name| !files.iter().any(|path| pass_of(path) == name));
    assert!(untested.is_empty(), "tests/passes/ needs a file for each of {untested:?}");
}

#[test]
fn the_docs_list_the_passes_in_order() {
    let docs = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/compiler.md")).unwrap();
    let section = docs.split("\n## ").find(|section| section.starts_with("Passes")).unwrap();
    let listed: Vec<&str> = section.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    assert_eq!(listed, crate::pass_names());
}
