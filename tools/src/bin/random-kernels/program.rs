//! Random statements, functions and kernels.
//!
//! Every variable is initialised at the top of its function, so a goto may land anywhere. Every loop has its own
//! counter and every backward goto burns fuel, so programs end. Barriers part a kernel into phases in which each
//! work-item either has its own slice of local memory, or may read all of it and write none.

use std::ops::Range;

use fastrand::Rng;

use crate::scope::{Place, Scope, Space};
use crate::types::{Scalar, Type, UINT, ULONG};

pub const GROUP_SIZE: usize = 12;
pub const GROUPS: usize = 2;
/// Each work-item's share of the global buffer, in words: its object, and then its checksum.
pub const ITEM_WORDS: usize = 32;

/// The length of the buffer `edge`, which ends where its mapping does. The kernel learns it at run time, as `count`.
pub const EDGE_WORDS: usize = 8;

/// The text of a program, whose kernel is `k` followed by the seed.
#[derive(Clone, Default)]
pub struct Program {
    pub lines: Vec<String>,
    /// Runs of lines that can be deleted without making the behaviour undefined.
    pub optional: Vec<Range<usize>>,
}

#[derive(Clone)]
struct Function {
    name: String,
    result: Type,
    by_value: Type,
    by_pointer: Place,
}

struct Generator {
    seed: u64,
    /// Most programs are short, since those are quick to run and to read.
    scale: usize,
    scope: Scope,
    program: Program,
    records: Vec<Type>,
    functions: Vec<Function>,
    indent: usize,
    /// Statements left for the current region.
    budget: usize,
    /// The region's labels. Those before `placed` are already in the text.
    labels: Range<usize>,
    placed: usize,
    counters: usize,
    /// What `return` gives, outside a kernel.
    result: Option<Type>,
}

const COUNTERS: usize = 6;

#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: u32,
    in_loop: bool,
    can_break: bool,
}

pub fn generate(seed: u64) -> Program {
    let mut generator = Generator {
        seed,
        scale: if seed.is_multiple_of(8) { 4 } else { 1 },
        scope: Scope { rng: Rng::with_seed(seed), objects: Vec::new(), pointers: Vec::new(), local_is_shared: false },
        program: Program::default(),
        records: Vec::new(),
        functions: Vec::new(),
        indent: 0,
        budget: 0,
        labels: 0..0,
        placed: 0,
        counters: 0,
        result: None,
    };
    generator.whole_program();
    generator.program
}

impl Generator {
    fn line(&mut self, text: impl AsRef<str>) {
        let text = text.as_ref();
        self.indent -= usize::from(text.starts_with('}'));
        self.program.lines.push("    ".repeat(self.indent) + text);
        self.indent += usize::from(text.ends_with('{'));
    }

    fn optional(&mut self, write: impl FnOnce(&mut Self)) {
        let start = self.program.lines.len();
        write(self);
        self.program.optional.push(start..self.program.lines.len());
    }

    fn random_type(&mut self) -> Type {
        Type::random(&mut self.scope.rng, &self.records)
    }

    fn whole_program(&mut self) {
        // The first two are for global and local memory.
        for i in 0..4 {
            let record =
                Type::random_record(&mut self.scope.rng, &format!("T{}_{i}", self.seed), &self.records, i == 0);
            let Type::Record(definition) = &record else { unreachable!("it is a record") };
            self.line(definition.definition());
            self.records.push(record);
        }
        let (name, of) = (format!("table{}", self.seed), self.random_type());
        let value = self.scope.initialiser(&of, &Scope::literal);
        self.line(format!("constant {} = {value};", of.declare(&name)));
        let table = Place::new(&name, &of, Space::Constant);
        for i in 0..self.scope.rng.usize(..=2 * self.scale.min(2)) / 2 {
            self.scope.objects = vec![table.clone()];
            self.function(format!("f{}_{i}", self.seed));
        }
        self.scope.objects = vec![table];
        self.kernel();
    }

    fn function(&mut self, name: String) {
        let result = if self.scope.rng.bool() { Type::Number(UINT, 1) } else { self.scope.pick(&self.records) };
        let by_value = self.scope.pick(&self.records);
        let space = self.scope.pick(&[Space::Private, Space::Private, Space::Global, Space::Local]);
        let target = match space {
            _ if self.scope.rng.bool() => Type::Number(Scalar::random(&mut self.scope.rng), 1),
            Space::Global => self.records[0].clone(),
            Space::Local => self.records[1].clone(),
            _ => self.scope.pick(&self.records),
        };
        let by_pointer = Place::new("(*far)", &target, space);
        let parameters = format!("uint seed, {}, {}", by_value.declare("copy"), by_pointer.pointer("far"));
        self.line(format!("static {}({parameters}) {{", result.declare(&name)));
        self.scope.objects.extend([Place::new("copy", &by_value, Space::Private), by_pointer.clone()]);
        self.variables(std::slice::from_ref(&result));
        self.result = Some(result.clone());
        self.region(2..4 + self.scale);
        self.result = None;
        self.line("return v0;");
        self.line("}");
        self.functions.push(Function { name, result, by_value, by_pointer });
    }

    /// Declares a variable of each required type, some more, and pointers. Gives the variables.
    fn variables(&mut self, required: &[Type]) -> Vec<Place> {
        let counters: Vec<_> = (0..COUNTERS).map(|i| format!("i{i} = 0")).collect();
        self.line(format!("uint fuel = 6, {};", counters.join(", ")));
        self.counters = 0;
        let mut types = required.to_vec();
        types.push(Type::Number(UINT, 1));
        types.extend((0..self.scale.min(2)).map(|_| self.random_type()));
        let leaf = |scope: &mut Scope, scalar: Scalar| match scope.rng.bool() {
            true => scope.literal(scalar),
            false => format!("({})(seed >> {})", scalar.name(1), scope.rng.u8(..24)),
        };
        let mut variables = Vec::new();
        for (i, of) in types.iter().enumerate() {
            let mut place = Place::new(&format!("v{i}"), of, Space::Private);
            place.align = place.align.max(self.scope.pick(&[1, 1, 8, 16]));
            let value = self.scope.initialiser(of, &leaf);
            self.line(format!("{} __attribute__((aligned({}))) = {value};", of.declare(&place.text), place.align));
            variables.push(place);
        }
        self.scope.objects.extend(variables.iter().cloned());
        self.scope.pointers.clear();
        for i in 0..self.scope.rng.usize(..4) {
            self.pointer(&format!("p{i}"));
        }
        variables
    }

    /// Declares one pointer, or an array of two that is indexed at run time.
    fn pointer(&mut self, name: &str) {
        let deep = self.scope.rng.bool();
        let suits = |place: &Place| place.align >= place.of.align() && (!deep || matches!(place.of, Type::Number(..)));
        let Some(first) = self.scope.find(1, suits) else { return };
        let second = self.scope.address(&first).filter(|_| self.scope.one_in(3));
        let names = if let Some(second) = second {
            self.line(format!("{} = {{&{}, {second}}};", first.pointer(&format!("{name}[2]")), first.text));
            vec![format!("{name}[seed & 1]"), format!("{name}[fuel & 1]")]
        } else {
            self.line(format!("{} = &{};", first.pointer(name), first.text));
            vec![name.into()]
        };
        for name in names {
            let target = Place::new(&format!("(*{name})"), &first.of, first.space);
            self.scope.objects.push(target.clone());
            self.scope.pointers.push((name, target));
        }
    }

    fn kernel(&mut self) {
        let (global, local) = (self.records[0].clone(), self.records[1].clone());
        let narrow = Type::Number(Scalar { bytes: self.scope.pick(&[1, 2]), signed: false }, 1);
        let parameters = "global uint *memory, global uint *total, uint uniform, global const uint *edge, uint count";
        self.line(format!("kernel void k{}({parameters}) {{", self.seed));
        self.line(format!("local {};", local.declare(&format!("slices[{GROUP_SIZE}]"))));
        self.line(format!("local {};", narrow.declare(&format!("narrow[{GROUP_SIZE}]"))));
        self.line(format!("global uint *mine = memory + get_global_id(0) * {ITEM_WORDS};"));
        self.line(format!("uint id = get_local_id(0), seed = mine[{}], seen = 0;", ITEM_WORDS - 1));
        let value = self.scope.initialiser(&local, &|_, scalar| format!("({})seed", scalar.name(1)));
        self.line(format!("slices[id] = ({}){value};", local.declare("").trim_end()));
        self.line("narrow[id] = seed >> 8;");
        self.line("barrier(CLK_LOCAL_MEM_FENCE);");
        let mut global = Place::new("", &global, Space::Global);
        (global.text, global.align) = (format!("(*({})mine)", global.pointer("")), 64);
        let slices = [Place::new("slices[id]", &local, Space::Local), Place::new("narrow[id]", &narrow, Space::Local)];
        let uniform =
            Place { writable: false, align: 0, ..Place::new("uniform", &Type::Number(UINT, 1), Space::Private) };
        self.scope.objects.extend([global, uniform].into_iter().chain(slices.clone()));
        let required: Vec<_> = self.functions.iter().flat_map(|f| [f.by_value.clone(), f.result.clone()]).collect();
        let variables = self.variables(&required);

        let everyone = [(local, "slices"), (narrow, "narrow")].map(|(of, name)| {
            // With no address, no pointer can carry another work-item's slice into a later phase.
            Place { align: 0, ..Place::new(name, &Type::Array(of.into(), GROUP_SIZE), Space::Local) }
        });
        let phases = self.scope.rng.usize(1..=1 + self.scale.min(2));
        for phase in 0..phases {
            let head = match self.scope.rng.u8(..4) {
                0 => "for (uint round = 0; round < 1 + (uniform & 1) + get_group_id(0); round++) {",
                1 => "if (get_group_id(0) == (uniform >> 4 & 1)) {",
                _ => "{",
            };
            self.optional(|this| {
                this.line(head);
                this.scope.local_is_shared = phase % 2 == 1;
                let own = this.scope.objects.len();
                if this.scope.local_is_shared {
                    this.scope.objects.extend(everyone.clone());
                }
                this.region(5 * this.scale / phases..9 * this.scale / phases);
                this.scope.objects.truncate(own);
                this.line("barrier(CLK_LOCAL_MEM_FENCE);");
                this.line("}");
            });
        }

        self.line("ulong sum = fuel + seen;");
        for place in variables.iter().chain(&slices) {
            let terms = place.of.leaves().into_iter().map(|leaf| format!("sum = sum * 31 + {}{leaf};", place.text));
            self.optional(|this| this.line(terms.collect::<Vec<_>>().join(" ")));
        }
        self.line(format!("mine[{}] = sum ^ sum >> 32;", ITEM_WORDS - 1));
        self.line("}");
    }

    /// Statements with labels of their own, and no barrier.
    fn region(&mut self, statements: Range<usize>) {
        self.budget = self.scope.rng.usize(statements);
        self.labels = self.labels.end..self.labels.end + self.scope.pick(&[0, 0, 1, 2, 3, 4]);
        self.placed = self.labels.start;
        while self.budget > 0 {
            self.statement(Nesting::default());
        }
        while self.placed < self.labels.end {
            self.label();
        }
    }

    fn label(&mut self) {
        self.optional(|this| this.line(format!("L{}:;", this.placed)));
        self.placed += 1;
    }

    fn block(&mut self, outer: Nesting) {
        for _ in 0..self.scope.rng.usize(1..=3) {
            self.statement(Nesting { depth: outer.depth + 1, ..outer });
        }
    }

    fn statement(&mut self, nesting: Nesting) {
        if self.placed < self.labels.end && self.scope.one_in(4) {
            self.label();
        }
        self.budget = self.budget.saturating_sub(1);
        let may_nest = self.budget > 1 && nesting.depth < 4;
        self.optional(|this| match this.scope.rng.u8(..20) {
            0..=2 if may_nest => this.branch(nesting),
            3..=5 if may_nest && this.counters < COUNTERS => this.repeat(nesting),
            6 if may_nest => this.switch(nesting),
            7..=10 => this.jump(nesting),
            _ => this.simple(),
        });
    }

    fn branch(&mut self, nesting: Nesting) {
        let condition = self.scope.condition(1);
        self.line(format!("if {condition} {{"));
        self.block(nesting);
        if self.scope.rng.bool() {
            self.line("} else {");
            self.block(nesting);
        }
        self.line("}");
    }

    fn repeat(&mut self, nesting: Nesting) {
        let i = format!("i{}", self.counters);
        self.counters += 1;
        let bound = if self.scope.rng.bool() { "3".into() } else { format!("{} % 4", self.scope.number(UINT, 0)) };
        let (head, tail) = match self.scope.rng.u8(..4) {
            0 => (format!("{i} = 0; do {{"), format!("}} while (++{i} < {bound});")),
            1 => (format!("{i} = 0; while (1) {{ if ({i}++ >= {bound}) break; {{"), "} }".into()),
            _ => (format!("for ({i} = 0; {i} < {bound}; {i}++) {{"), "}".into()),
        };
        self.line(head);
        let counter = Place { writable: false, align: 0, ..Place::new(&i, &Type::Number(UINT, 1), Space::Private) };
        self.scope.objects.extend([counter.clone(), counter]);
        self.block(Nesting { in_loop: true, can_break: true, ..nesting });
        self.scope.objects.truncate(self.scope.objects.len() - 2);
        self.line(tail);
    }

    fn switch(&mut self, nesting: Nesting) {
        let scalar = self.scope.pick(&[UINT, UINT, ULONG]);
        let selector = self.scope.number(scalar, 1);
        self.line(format!("switch ({selector} % 5) {{"));
        let mut cases = ["case 0:", "case 1:", "case 2: case 4:", "case 3:", "default:"];
        self.scope.rng.shuffle(&mut cases);
        for case in &cases[..self.scope.rng.usize(2..=4)] {
            self.line(format!("{case};"));
            self.statement(Nesting { depth: nesting.depth + 1, can_break: true, ..nesting });
            if !self.scope.one_in(3) {
                self.optional(|this| this.line("break;"));
            }
        }
        self.line("}");
    }

    fn jump(&mut self, nesting: Nesting) {
        let mut jumps = Vec::new();
        jumps.extend(self.labels.clone().map(|label| match label < self.placed {
            true => format!("if (fuel) {{ fuel--; goto L{label}; }}"),
            false => format!("goto L{label};"),
        }));
        jumps.extend(nesting.can_break.then(|| "break;".into()));
        jumps.extend(nesting.in_loop.then(|| "continue;".into()));
        jumps.extend(self.result.is_some().then(|| "return v0;".into()));
        if jumps.is_empty() {
            return self.simple();
        }
        let jump = self.scope.pick(&jumps);
        let always = nesting.depth > 0 && self.scope.one_in(4);
        let line = if always { jump } else { format!("if {} {jump}", self.scope.condition(1)) };
        self.line(line);
    }

    fn simple(&mut self) {
        let line = loop {
            let attempt = match self.scope.rng.u8(..13) {
                0 | 1 => self.retarget(),
                2 => self.copy(),
                3 | 4 => self.call(),
                5 if self.result.is_none() => Some(format!("atomic_add(total, {});", self.scope.number(UINT, 1))),
                6 if self.result.is_none() => Some(self.load_at_edge()),
                _ => self.assignment(),
            };
            if let Some(line) = attempt {
                break line;
            }
        };
        self.line(line);
    }

    /// A load whose guard is all that keeps it inside `edge`. Many have one address for all work-items, which invites a
    /// driver to run them when none has passed the guard.
    fn load_at_edge(&mut self) -> String {
        let edge = self.scope.pick(&["edge", "edge", "((volatile global const uint *)edge)"]);
        let any = self.scope.number(UINT, 1);
        let (varying, only) = (self.scope.pick(&["uniform", "get_group_id(0)", "id", &any]), self.scope.rng.u8(..3));
        let start = format!("uint e = count - {varying} % 3");
        match self.scope.rng.u8(..4) {
            0 => format!("for ({start}; e < count; e++) seen = seen * 3 + {edge}[e];"),
            1 => format!("for ({start}; e < count; e++) if (id == {only}) seen += {edge}[e + id - {only}];"),
            2 => format!("{{ {start}; if (e < count) seen += {edge}[e]; }}"),
            _ => format!("{{ {start}; if (id == e % 4 && e < count) seen += {edge}[e - e % 4 + id]; }}"),
        }
    }

    fn assignment(&mut self) -> Option<String> {
        let whole_vectors = self.scope.rng.bool();
        let is_target = |of: &Type| matches!(*of, Type::Number(_, lanes) if lanes == 1 || whole_vectors);
        let place = self.scope.find(2, |place| place.writable && is_target(&place.of))?;
        let value = match place.of {
            Type::Number(scalar, 1) => self.scope.number(if scalar.bytes == 8 { ULONG } else { UINT }, 2),
            _ => self.scope.vector(&place.of, 2),
        };
        let operator = self.scope.pick(&["=", "+=", "^=", "-="]);
        Some(format!("{} {operator} {value};", place.text))
    }

    fn retarget(&mut self) -> Option<String> {
        let pointers = self.scope.pointers.clone();
        let (name, target) = self.scope.rng.choice(&pointers)?;
        let (first, second) = (self.scope.address(target)?, self.scope.address(target)?);
        Some(match self.scope.rng.bool() {
            true if first[1..] == target.text => return None,
            true => format!("{name} = {first};"),
            false => format!("{name} = {} ? {first} : {second};", self.scope.condition(1)),
        })
    }

    /// Copies a record through a temporary, since the two places may overlap.
    fn copy(&mut self) -> Option<String> {
        let to = self.scope.find(1, |place| place.writable && matches!(place.of, Type::Record(_)))?;
        let from = self.scope.find(1, |place| place.of == to.of && place.text != to.text)?;
        Some(format!("{{ {} = {}; {} = t; }}", to.of.declare("t"), from.text, to.text))
    }

    /// The result goes through a temporary, since the callee may change what the destination's index reads.
    fn call(&mut self) -> Option<String> {
        let function = self.scope.rng.choice(&self.functions)?.clone();
        let to = self.scope.find(1, |place| place.writable && place.of == function.result)?;
        let by_value = self.scope.find(1, |place| place.of == function.by_value)?;
        let (seed, by_pointer) = (self.scope.number(UINT, 1), self.scope.address(&function.by_pointer)?);
        let call = format!("{}({seed}, {}, {by_pointer})", function.name, by_value.text);
        Some(format!("{{ {} = {call}; {} = t; }}", function.result.declare("t"), to.text))
    }
}
