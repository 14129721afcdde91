//! Separate compilation, embedded headers, libraries and linking.

use std::ffi::{CStr, CString};
use std::ptr::{null, null_mut};

use tests::sys::*;
use tests::{Cl, Code, Program, check, cl};

use super::binaries::binary_of;
use super::{build_info, result_of, storing};

pub fn compile(cl: &Cl, program: Program, options: &CStr, headers: &[(&str, &str)]) -> Result<Program, (Code, String)> {
    let sources: Vec<_> = headers.iter().map(|(_, text)| cl.source(text)).collect();
    let names: Vec<_> = headers.iter().map(|(name, _)| CString::new(*name).unwrap()).collect();
    let sources: Vec<_> = sources.iter().map(Program::raw).collect();
    let mut names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    let count = headers.len() as u32;
    let (sources, names) = if count == 0 { (null(), null_mut()) } else { (sources.as_ptr(), names.as_mut_ptr()) };
    // SAFETY: both lists have `count` live entries.
    let code = unsafe {
        cl!(clCompileProgram(program.raw(), 0, null(), options.as_ptr(), count, sources, names, None, null_mut()))
    };
    check(code).map_err(|code| (code, cl.build_log(&program))).map(|()| program)
}

fn object(cl: &Cl, source: &str) -> Program {
    compile(cl, cl.source(source), c"", &[]).unwrap()
}

pub fn link(cl: &Cl, inputs: &[&Program], options: &CStr) -> Result<Program, (Code, String)> {
    let inputs: Vec<_> = inputs.iter().map(|input| input.raw()).collect();
    let (count, mut code) = (inputs.len() as u32, 0);
    // SAFETY: the list has `count` live programs, and the result's reference is ours.
    let program = unsafe {
        let raw = cl!(clLinkProgram(
            cl.context,
            0,
            null(),
            options.as_ptr(),
            count,
            inputs.as_ptr(),
            None,
            null_mut(),
            &mut code
        ));
        (!raw.is_null()).then(|| Program::from_raw(raw))
    };
    match check(code) {
        Ok(()) => Ok(program.unwrap()),
        Err(code) => Err((code, program.map(|program| cl.build_log(&program)).unwrap_or_default())),
    }
}

#[test]
fn objects_and_libraries_link_also_from_binaries() {
    let cl = tests::open();
    let table = object(
        &cl,
        "constant int table[] = {3, 5, 7}; static int own(void) { return 100; } int hundred(void) { return own(); }",
    );
    let lookup = object(&cl, "extern constant int table[]; int lookup(int i) { return table[i]; }");
    let declarations = "int lookup(int); int hundred(void); static int own(void) { return 20; }";
    let main = object(&cl, &format!("{declarations}{}", storing("lookup(*out + 2) + hundred() + own()")));
    let library = link(&cl, &[&table, &lookup], c"-create-library -enable-link-options").unwrap();
    let [main, library] = [&main, &library].map(|program| cl.try_binary(&binary_of(program)).unwrap());
    let program = link(&cl, &[&main, &library], c"-cl-fast-relaxed-math").unwrap();
    assert_eq!(result_of(&cl, &program), 127);

    let types = [&main, &library, &program].map(|program| build_info::<u32>(&cl, program, CL_PROGRAM_BINARY_TYPE));
    let expected =
        [CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, CL_PROGRAM_BINARY_TYPE_LIBRARY, CL_PROGRAM_BINARY_TYPE_EXECUTABLE];
    assert_eq!(types, expected);
}

#[test]
fn cxx_objects_share_their_templates() {
    let cl = tests::open();
    let shared = "template <class T> T twice(T x) { return x + x; }\n";
    let sources =
        [format!("{shared}int six() {{ return twice(3); }}"), format!("{shared}int six();{}", storing("twice(six())"))];
    let [first, second] = sources.map(|source| compile(&cl, cl.source(source), c"-cl-std=CLC++2021", &[]).unwrap());
    assert_eq!(result_of(&cl, &link(&cl, &[&first, &second], c"").unwrap()), 12);
}

#[test]
fn a_failed_link_has_a_log() {
    let cl = tests::open();
    let main = object(&cl, &format!("int needed(void);{}", storing("needed()")));
    let [one, two] = [1, 2].map(|value| object(&cl, &format!("int needed(void) {{ return {value}; }}")));
    for inputs in [&[&main][..], &[&main, &one, &two]] {
        let (code, log) = link(&cl, inputs, c"").unwrap_err();
        assert!(code == CL_LINK_PROGRAM_FAILURE && log.contains("needed"), "{code:?}: {log}");
    }
    assert_eq!(link(&cl, &[&main, &one], c"-DX").unwrap_err().0, CL_INVALID_LINKER_OPTIONS);
    assert_eq!(link(&cl, &[&main, &cl.source("int x;")], c"").unwrap_err().0, CL_INVALID_OPERATION);
    assert_eq!(compile(&cl, cl.source("}"), c"", &[]).unwrap_err().0, CL_COMPILE_PROGRAM_FAILURE);
    assert_eq!(compile(&cl, cl.source(" "), c"-x", &[]).unwrap_err().0, CL_INVALID_COMPILER_OPTIONS);
}

#[test]
fn embedded_headers_nest_and_come_first() {
    let cl = tests::open();
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("top.h"), "#error the embedded header comes first\n").unwrap();
    let options = CString::new(format!("-I {}", dir.path().display())).unwrap();
    let source = format!("#include <top.h>\n#include \"../up.h\"\n{}", storing("INNER + UP"));
    for inner in [1, 2] {
        let headers = [
            ("top.h", "#include \"a/b/middle.h\""),
            ("a/b/middle.h", "#include \"inner.h\""),
            ("a/b/inner.h", &format!("#define INNER {inner}")),
            ("../up.h", "#define UP 10"),
            ("../up.h", "#error the first of one name counts"),
        ];
        let object = compile(&cl, cl.source(&source), &options, &headers).unwrap();
        assert_eq!(cl.build_log(&object), "");
        assert_eq!(result_of(&cl, &link(&cl, &[&object], c"").unwrap()), 10 + inner);
    }
    let (_, log) = compile(&cl, cl.source("#include \"a/bad.h\""), c"", &[("a/bad.h", "\n#error here")]).unwrap_err();
    assert!(log.contains("a/bad.h:2:2: error: here"), "{log}");
}
