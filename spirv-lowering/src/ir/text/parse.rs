//! Parses the IR, a line at a time. `words` reads the dotted words that name operations and leaves.

use rustc_hash::FxHashMap;

use super::words::{self, Parsed, keyword, number};
use crate::error::{Error, Result};
use crate::ir::verify::is_well_typed;
use crate::ir::*;

/// Parses and verifies one function.
pub fn parse(text: &str) -> Result<Function> {
    let without_comments = text.lines().map(|line| line.split("//").next().unwrap_or(line).trim());
    let lines: Vec<(usize, &str)> = (1..).zip(without_comments).filter(|(_, line)| !line.is_empty()).collect();
    let b = Builder::edit(Function::default());
    let mut parser = Parser { b, blocks: FxHashMap::default(), values: FxHashMap::default(), is_in_block: false };
    let at = |number: usize| move |cause: String| Error::Invalid(format!("line {number}: {cause}"));
    // Blocks come first, since a branch may lead to a later one.
    for &(number, line) in lines.iter().filter(|(_, line)| line.ends_with(':')) {
        parser.declare_block(line).map_err(at(number))?;
    }
    for &(number, line) in &lines {
        parser.line(line).map_err(at(number))?;
    }
    if parser.is_in_block || parser.blocks.is_empty() {
        return Err(Error::Invalid("the last block does not end, or there is none".into()));
    }
    let func = parser.b.finish()?;
    verify(&func)?;
    Ok(func)
}

struct Parser<'a> {
    b: Builder,
    blocks: FxHashMap<&'a str, Block>,
    values: FxHashMap<&'a str, Value>,
    /// A block has begun, and has no terminator yet.
    is_in_block: bool,
}

/// Splits at the commas that are outside brackets.
fn items(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let ends_item = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    };
    list.split(ends_item).map(str::trim).filter(|item| !item.is_empty()).collect()
}

/// The three parts of `name(list) rest`.
fn bracketed(text: &str) -> Parsed<(&str, &str, &str)> {
    let parts = text.split_once('(').and_then(|(name, rest)| Some((name, rest.split_once(')')?)));
    let (name, (list, rest)) = parts.ok_or_else(|| format!("`{text}` needs a list in brackets"))?;
    Ok((name.trim(), list, rest.trim()))
}

/// `name: type`, or only the name of something that has no type.
fn definition(text: &str) -> Parsed<(&str, Ty)> {
    match text.split_once(':') {
        Some((name, ty)) => Ok((name.trim(), keyword(ty.trim())?)),
        None => Ok((text.trim(), Ty::Void)),
    }
}

impl<'a> Parser<'a> {
    fn declare_block(&mut self, line: &'a str) -> Parsed<()> {
        let (name, _, _) = bracketed(line)?;
        match self.blocks.insert(name, self.b.new_block()) {
            Some(_) => Err(format!("`{name}` is defined twice")),
            None => Ok(()),
        }
    }

    fn line(&mut self, line: &'a str) -> Parsed<()> {
        match (line.strip_suffix(':'), self.is_in_block) {
            (Some(_), true) => Err("the block above does not end".into()),
            (Some(header), false) => self.begin_block(header),
            (None, true) => self.statement(line),
            (None, false) => self.declaration(line),
        }
    }

    fn declaration(&mut self, line: &str) -> Parsed<()> {
        let func = &mut self.b.func;
        if let Some(types) = line.strip_prefix("results ") {
            func.results = items(types).into_iter().map(keyword).collect::<Parsed<_>>()?;
            return Ok(());
        }
        let (name, expected) = match line.split_whitespace().collect::<Vec<_>>()[..] {
            [name, "=", "size", size, "align", align, ref lifetime @ ..] => {
                let slot = func.slots.push(Layout { size: number(size)?, align: number(align)? });
                func.lifetimes[slot] = match *lifetime {
                    [] => Lifetime::default(),
                    ["tree", tree, "calls", first, "to", last] => {
                        Lifetime { tree: number(tree)?, first: number(first)?, last: number(last)? }
                    }
                    _ => return Err("a lifetime is `tree N calls N to N`".into()),
                };
                (name, slot.to_string())
            }
            [name, "=", space @ ("local" | "private" | "scratch"), element, "length", length, "start", start] => {
                let (element, length, start) = (keyword(element)?, number(length)?, number(start)?);
                let (is_local, in_scratch) = (space == "local", space == "scratch");
                (name, func.regions.push(Array { is_local, in_scratch, element, length, start }).to_string())
            }
            _ => return Err("this is neither a declaration nor inside a block".into()),
        };
        if name == expected { Ok(()) } else { Err(format!("this must be called {expected}")) }
    }

    fn begin_block(&mut self, header: &'a str) -> Parsed<()> {
        let (name, params, wish) = bracketed(header)?;
        let block = self.blocks[name];
        self.b.func.blocks[block].unroll = match wish {
            "" => Unroll::Unspecified,
            "unroll" => Unroll::Yes,
            "dispatch" => Unroll::Dispatch,
            "no_unroll" => Unroll::No,
            _ => return Err(format!("`{wish}` is out of place")),
        };
        for param in items(params) {
            let (name, ty) = definition(param)?;
            let value = self.b.func.add_param(block, ty);
            self.define(name, value)?;
        }
        (self.b.block, self.is_in_block) = (block, true);
        Ok(())
    }

    fn define(&mut self, name: &'a str, value: Value) -> Parsed<()> {
        match self.values.insert(name, value) {
            Some(_) => Err(format!("`{name}` is defined twice")),
            None => Ok(()),
        }
    }

    fn statement(&mut self, line: &'a str) -> Parsed<()> {
        let (result, rest) = match line.split_once('=') {
            Some((result, rest)) => (Some(definition(result)?), rest.trim()),
            None => (None, line),
        };
        let (word, operands) = rest.split_once(' ').unwrap_or((rest, ""));
        let terminator = match (word, &items(operands)[..]) {
            ("jump", [to]) => Terminator::Jump(self.edge(to)?),
            ("branch", [condition, if_true, if_false]) => {
                Terminator::Branch(self.operand(condition)?, [self.edge(if_true)?, self.edge(if_false)?])
            }
            ("jump" | "branch", _) => return Err(format!("`{word}` has the wrong number of operands")),
            ("return", _) => Terminator::Return(self.operands(operands)?),
            _ => return self.instruction(result, words::operation(word)?, operands),
        };
        self.b.terminate(terminator);
        self.is_in_block = false;
        Ok(())
    }

    fn instruction(&mut self, result: Option<(&'a str, Ty)>, op: Op, operands: &str) -> Parsed<()> {
        let (ty, args) = (result.map_or(Ty::Void, |(_, ty)| ty), self.operands(operands)?);
        if let Some(Access { space: Space::Region(region), .. }) = op.access()
            && !self.b.regions.is_valid(region)
        {
            return Err(format!("{region} is not declared"));
        }
        if !is_well_typed(&self.b, op, ty, &args) {
            return Err("the operands have the wrong types".into());
        }
        let value = self.b.unfolded(op, ty, &args);
        result.map_or(Ok(()), |(name, _)| self.define(name, value))
    }

    fn edge(&mut self, text: &str) -> Parsed<Edge> {
        let (name, args, _) = bracketed(text)?;
        let to = *self.blocks.get(name).ok_or_else(|| format!("there is no block `{name}`"))?;
        Ok(Edge { to, args: self.operands(args)? })
    }

    fn operands(&mut self, list: &str) -> Parsed<Vec<Value>> {
        items(list).into_iter().map(|item| self.operand(item)).collect()
    }

    fn operand(&mut self, text: &str) -> Parsed<Value> {
        let Some((op, ty)) = words::leaf(text)? else {
            return self.values.get(text).copied().ok_or_else(|| format!("`{text}` is not defined above"));
        };
        match op {
            Op::Address(Object::Slot(slot), _) if !self.b.slots.is_valid(slot) => {
                Err(format!("{slot} is not declared"))
            }
            _ => Ok(self.b.ins(op, ty, &[])),
        }
    }
}
