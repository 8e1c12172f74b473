//! Writes random kernels that have no undefined or unspecified behaviour.
//!
//! Each is a row of statements over typed variables and arrays. After each statement it records
//! the variables that may have changed, so a difference points at the line that caused it.

mod expression;
mod statement;
mod types;

use fastrand::Rng;

use types::Type;

/// The source of `count` kernels for a [`Twin`](crate::twin::Twin), decided by `seed`.
pub fn source(seed: u64, count: usize) -> String {
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        ..Generator::default()
    };
    generator.line("#include \"defined.h\"");
    for index in 0..count {
        generator.kernel(index);
    }
    generator.text
}

#[derive(Default)]
struct Generator {
    rng: Rng,
    text: String,
    indent: usize,
    /// How many names have been made.
    names: usize,
    /// The types that this kernel favours, so that operations on one type meet each other.
    palette: Vec<Type>,
    functions: Vec<Function>,
    scope: Scope,
}

/// What the function being written can name.
#[derive(Default)]
struct Scope {
    variables: Vec<Variable>,
    arrays: Vec<Array>,
    /// The variables assigned since they were last recorded.
    changed: Vec<String>,
    /// The type that it returns, unless it is a kernel.
    result: Option<Type>,
    in_loop: bool,
    /// Whether to use only values that all threads share, which makes for scalar instructions.
    uniform_only: bool,
}

#[derive(Clone)]
struct Variable {
    name: String,
    ty: Type,
    uniform: bool,
    assignable: bool,
}

/// Elements that belong to one thread, in whichever memory.
#[derive(Clone)]
struct Array {
    name: String,
    element: Type,
    length: u32,
}

#[derive(Clone)]
struct Function {
    name: String,
    parameters: Vec<Type>,
    result: Type,
}

impl Generator {
    fn kernel(&mut self, index: usize) {
        self.palette = (0..3).map(|_| Type::random(&mut self.rng)).collect();
        self.functions.clear();
        for _ in 0..self.rng.u32(..3) {
            self.function();
        }
        self.scope = Scope::default();
        self.block(format!("KERNEL(random_{index})"), |this| {
            for index in 0..8 {
                this.input(index >= 5);
            }
            for index in 0..this.rng.u32(..4) {
                this.array(index);
            }
            for _ in 0..12 {
                this.recorded_statement();
            }
        });
    }

    fn function(&mut self) {
        let (name, result) = (self.name("call"), self.some_type());
        self.scope = Scope {
            result: Some(result),
            ..Scope::default()
        };
        let parameters: Vec<Type> = (0..self.rng.u32(1..6)).map(|_| self.some_type()).collect();
        let list: Vec<String> = (parameters.iter())
            .map(|&ty| format!("{ty} {}", self.declare(ty, false, true)))
            .collect();
        self.block(
            format!("NOINLINE {result} {name}({})", list.join(", ")),
            |this| {
                if this.one_in(3) {
                    this.private_array();
                }
                this.statements(1);
                let value = this.expression(result, 2);
                this.line(format!("return {value};"));
            },
        );
        self.functions.push(Function {
            name,
            parameters,
            result,
        });
    }

    /// Declares a variable that starts as one of the kernel's inputs.
    fn input(&mut self, uniform: bool) {
        let ty = self.some_type();
        let (inputs, field) = (if uniform { "common" } else { "own" }, ty.input_field());
        let first = self.rng.u32(..4);
        let lanes = (0..ty.lanes).map(|lane| {
            format!(
                "({})t.{inputs}.{field}[{}]",
                ty.element(),
                (first + lane) % 4
            )
        });
        let value = lanes.collect::<Vec<_>>().join(", ");
        let name = self.declare(ty, uniform, true);
        self.line(format!("{ty} {name} = {{{value}}};"));
    }

    fn declare(&mut self, ty: Type, uniform: bool, assignable: bool) -> String {
        let name = self.name(if uniform { "s" } else { "v" });
        self.scope.variables.push(Variable {
            name: name.clone(),
            ty,
            uniform,
            assignable,
        });
        name
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn some_type(&mut self) -> Type {
        if self.one_in(4) {
            Type::random(&mut self.rng)
        } else {
            self.palette[self.rng.usize(..self.palette.len())]
        }
    }

    fn one_in(&mut self, times: u32) -> bool {
        self.rng.u32(..times) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn line(&mut self, line: impl AsRef<str>) {
        self.text += &format!("{:1$}{2}\n", "", self.indent * 4, line.as_ref());
    }

    /// Writes `head { body }`, after which the body's variables are out of scope.
    fn block(&mut self, head: impl AsRef<str>, body: impl FnOnce(&mut Self)) {
        self.line(format!("{} {{", head.as_ref()));
        let visible = self.scope.variables.len();
        self.indent += 1;
        body(self);
        self.indent -= 1;
        self.scope.variables.truncate(visible);
        self.line("}");
    }
}
