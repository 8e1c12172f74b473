//! Random statements: assignments, control flow, arrays, and exchanges between threads.

use std::mem;

use super::types::Type;
use super::{Array, Generator};

/// The bytes of each of a thread's arrays in LDS or global memory.
const SLICE_BYTES: u32 = 64;

impl Generator {
    /// A statement that every thread reaches, and a record of what it changed.
    pub(super) fn recorded_statement(&mut self) {
        match self.rng.u32(..14) {
            0 => self.exchange(),
            1 => self.atomics(),
            2..=4 => self.uniform_statement(),
            5..=8 => self.definition(3),
            _ => self.statement(2),
        }
        let mut changed = mem::take(&mut self.scope.changed);
        changed.sort();
        changed.dedup();
        for name in changed {
            if self
                .scope
                .variables
                .iter()
                .any(|variable| variable.name == name)
            {
                self.line(format!("SAME({name});"));
            }
        }
    }

    pub(super) fn statements(&mut self, depth: u32) {
        for _ in 0..self.rng.u32(1..4) {
            self.statement(depth);
        }
    }

    fn statement(&mut self, depth: u32) {
        match (self.rng.u32(..12), depth.checked_sub(1)) {
            (0..=2, Some(depth)) => self.branch(depth),
            (3 | 4, Some(depth)) => self.repeat(depth),
            (5, Some(depth)) => self.switch(depth),
            (6, _) => self.leave(),
            (7 | 8, _) => self.store(),
            _ => self.assignment(),
        }
    }

    fn uniform_statement(&mut self) {
        self.scope.uniform_only = true;
        if self.one_in(3) {
            self.statement(1)
        } else {
            self.definition(3)
        }
        self.scope.uniform_only = false;
    }

    fn definition(&mut self, depth: u32) {
        let ty = self.some_type();
        let value = self.expression(ty, depth);
        self.define(ty, &value);
    }

    fn define(&mut self, ty: Type, value: &str) {
        let name = self.declare(ty, self.scope.uniform_only, true);
        self.line(format!("{ty} {name} = {value};"));
        self.scope.changed.push(name);
    }

    fn assignment(&mut self) {
        let uniform = self.scope.uniform_only;
        let targets: Vec<_> = self
            .scope
            .variables
            .iter()
            .filter(|it| it.assignable && it.uniform == uniform)
            .collect();
        let Some(target) = self.rng.choice(targets).cloned() else {
            return self.definition(2);
        };
        // LLVM 15 miscompiles a store to a variable lane of 8 or 64 bits.
        let has_elements = target.ty.lanes > 1 && matches!(target.ty.bits, 16 | 32);
        let (place, ty) = match has_elements && self.one_in(3) {
            true => (
                format!("{}[{}]", target.name, self.index(target.ty.lanes)),
                target.ty.element(),
            ),
            false => (target.name.clone(), target.ty),
        };
        self.assign(&place, ty);
        self.scope.changed.push(target.name);
    }

    fn store(&mut self) {
        let Some(array) = self.rng.choice(&self.scope.arrays).cloned() else {
            return self.assignment();
        };
        let place = format!("{}[{}]", array.name, self.index(array.length));
        self.assign(&place, array.element);
    }

    fn assign(&mut self, place: &str, ty: Type) {
        let value = self.expression(ty, 2);
        self.line(format!("{place} = {value};"));
    }

    fn branch(&mut self, depth: u32) {
        let condition = self.condition(1);
        self.block(format!("if {condition}"), |this| this.statements(depth));
        if self.rng.bool() {
            self.block("else", |this| this.statements(depth));
        }
    }

    fn repeat(&mut self, depth: u32) {
        let count = if self.one_in(3) {
            self.rng.u32(2..5).to_string()
        } else {
            self.index(6)
        };
        let counter = self.declare(Type::U32, self.scope.uniform_only, false);
        let outer = mem::replace(&mut self.scope.in_loop, true);
        self.block(
            format!("for (u32 {counter} = {count}; {counter} != 0; {counter}--)"),
            |this| this.statements(depth),
        );
        self.scope.in_loop = outer;
        self.scope.variables.pop();
    }

    fn switch(&mut self, depth: u32) {
        let selector = self.index(5);
        self.block(format!("switch ({selector})"), |this| {
            for label in ["case 0:", "case 3:", "default:", "case 1:"] {
                this.block(label, |this| this.statement(depth));
                if !this.one_in(3) {
                    this.line("break;");
                }
            }
        });
    }

    fn leave(&mut self) {
        let jump = match self.scope.result {
            Some(result) if self.rng.bool() => format!("return {}", self.expression(result, 1)),
            _ if self.scope.in_loop => self.pick(&["break", "continue"]).to_owned(),
            _ => return self.assignment(),
        };
        let condition = self.condition(1);
        self.line(format!("if {condition} {jump};"));
    }

    pub(super) fn private_array(&mut self) {
        let (name, element) = (self.name("array"), self.some_type());
        // Short arrays live in registers, and long ones in scratch memory.
        let length = self.pick(&[3, 4, 8, 13, 16, 32, 70]);
        self.line(format!("{element} {name}[{length}];"));
        self.initialise(Array {
            name,
            element,
            length,
        });
    }

    /// The kernel's array number `index`: private, in LDS, global, or any of them by a flat address.
    pub(super) fn array(&mut self, index: u32) {
        if self.rng.bool() {
            return self.private_array();
        }
        let (name, element) = (self.name("array"), self.some_type());
        let length = SLICE_BYTES / element.bytes();
        self.line(format!("{element} {name}_private[{length}];"));
        self.line(format!("SHARED {element} {name}_shared[BLOCK][{length}];"));
        let (private, shared) = (format!("{name}_private"), format!("{name}_shared[t.id]"));
        let global = format!("({element} *)(t.work + (BLOCK * {index} + t.id) * {SLICE_BYTES})");
        let pointer = match self.rng.u32(..3) {
            0 => shared,
            1 => global,
            _ => format!(
                "t.id % 3 == 0 ? {private} : {} ? {shared} : {global}",
                self.condition(0)
            ),
        };
        self.line(format!("{element} *{name} = {pointer};"));
        self.initialise(Array {
            name,
            element,
            length,
        });
    }

    fn initialise(&mut self, array: Array) {
        let index = self.declare(Type::U32, true, false);
        let place = format!("{}[{index}]", array.name);
        self.block(
            format!(
                "for (u32 {index} = 0; {index} < {}; {index}++)",
                array.length
            ),
            |this| {
                let (value, step) = (this.expression(array.element, 0), array.element.element());
                let operator = if step.is_float() { '+' } else { '^' };
                this.line(format!("{place} = {value} {operator} ({step}){index};"));
            },
        );
        self.scope.variables.pop();
        self.scope.arrays.push(array);
    }

    /// Each thread reads what another has put in LDS.
    fn exchange(&mut self) {
        let (name, ty) = (self.name("shared"), self.some_type());
        self.line(format!("SHARED {ty} {name}[BLOCK + 3];"));
        self.assign(&format!("{name}[t.id]"), ty);
        self.line("barrier();");
        let (first, gap) = (self.index(125), self.rng.u32(..4));
        let condition = self.condition(0);
        self.define(
            ty,
            &format!("{condition} ? {name}[{first}] : {name}[{first} + {gap}]"),
        );
    }

    /// Threads combine values in a few cells, and then read them.
    fn atomics(&mut self) {
        let name = self.name("cells");
        let ty = match self.some_type().element() {
            ty if ty.is_float() => ty.unsigned(),
            ty => ty,
        };
        match self.rng.bool() {
            true => self.line(format!("SHARED Cell<{ty}> {name}[BLOCK];")),
            false => self.line(format!(
                "auto *{name} = (Cell<{ty}> *)(t.work + WORK_BYTES / 2);"
            )),
        }
        self.line("barrier();");
        self.assign(&format!("{name}[t.id]"), ty);
        self.line("barrier();");
        let operation = self.pick(&["add", "sub", "and", "or", "xor", "min", "max"]);
        // With one address for all lanes, the compiler reduces across the wave first.
        let cell = if self.rng.bool() {
            self.index(16)
        } else {
            "1".into()
        };
        let (condition, value) = (self.condition(0), self.expression(ty, 1));
        self.line(format!(
            "if {condition} ATOMIC({operation}, &{name}[{cell}], ({value}));"
        ));
        self.line("barrier();");
        self.define(ty, &format!("{name}[t.id % 16]"));
    }
}
