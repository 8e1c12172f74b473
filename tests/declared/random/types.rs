//! Random types and values, each spelt in both C++ and Rust.

use std::fmt::Write;

use fastrand::Rng;

pub struct Scalar {
    rust: &'static str,
    cpp: &'static str,
    bits: u32,
    /// The stem of HIP's vectors of it.
    vector: Option<&'static str>,
}

const fn scalar(
    rust: &'static str,
    cpp: &'static str,
    bits: u32,
    vector: Option<&'static str>,
) -> Scalar {
    Scalar {
        rust,
        cpp,
        bits,
        vector,
    }
}

/// The first eight can be the `repr` of an enum.
const SCALARS: [Scalar; 17] = [
    scalar("i8", "signed char", 8, Some("char")),
    scalar("u8", "unsigned char", 8, Some("uchar")),
    scalar("i16", "short", 16, Some("short")),
    scalar("u16", "unsigned short", 16, Some("ushort")),
    scalar("i32", "int", 32, Some("int")),
    scalar("u32", "unsigned", 32, Some("uint")),
    scalar("i64", "long long", 64, Some("longlong")),
    scalar("u64", "unsigned long", 64, Some("ulong")),
    scalar("isize", "ptrdiff_t", 64, None),
    scalar("usize", "size_t", 64, None),
    scalar("f32", "float", 32, Some("float")),
    scalar("f64", "double", 64, Some("double")),
    scalar("f16", "_Float16", 16, None),
    scalar("bf16", "__bf16", 16, None),
    scalar("i128", "__int128", 128, None),
    scalar("u128", "unsigned __int128", 128, None),
    scalar("bool", "bool", 1, None),
];

impl Scalar {
    /// The integer that has these bits.
    fn integer(&self, bits: u128) -> Option<i128> {
        let unused = 128 - self.bits;
        match &self.rust[..1] {
            "i" => Some((bits << unused) as i128 >> unused),
            "u" => i128::try_from(bits).ok(),
            _ => None,
        }
    }

    fn literal(&self, bits: u128) -> String {
        match &self.rust[..1] {
            "i" | "u" => format!("{bits}u128 as {}", self.rust),
            _ if self.bits == 1 => (bits == 1).to_string(),
            _ => format!("{}::from_bits({bits})", self.rust),
        }
    }
}

pub enum Type {
    Scalar(&'static Scalar),
    Vector(&'static Scalar, usize),
    /// With the bits of its variant `B`.
    Enum(String, u128),
    Array(Box<Type>, usize),
    Struct(String, Vec<Type>),
    /// A generic struct.
    Pair(Box<[Type; 2]>),
    Slice {
        element: &'static Scalar,
        mutable: bool,
        optional: bool,
    },
}

impl Type {
    pub fn cpp(&self) -> String {
        match self {
            Self::Scalar(scalar) => scalar.cpp.into(),
            Self::Vector(scalar, len) => format!("{}{len}", scalar.vector.unwrap()),
            Self::Enum(name, _) | Self::Struct(name, _) => name.clone(),
            Self::Array(element, len) => format!("__typeof__({}[{len}])", element.cpp()),
            Self::Pair(pair) => format!("Pair<{}, {}>", pair[0].cpp(), pair[1].cpp()),
            Self::Slice {
                element,
                mutable: true,
                ..
            } => format!("{}*", element.cpp),
            Self::Slice { element, .. } => format!("const {}*", element.cpp),
        }
    }

    /// As the type of a kernel's parameter.
    pub fn declared(&self) -> String {
        let rust = self.rust().replace("'a ", "").replace("'a", "'_");
        match self {
            Self::Slice { element, .. } => rust.replace(
                &format!("DeviceSlice<{}>", element.rust),
                &format!("[{}]", element.rust),
            ),
            _ => rust,
        }
    }

    /// As the type of a field.
    fn rust(&self) -> String {
        match self {
            Self::Scalar(scalar) => scalar.rust.into(),
            Self::Struct(name, _) if self.borrows() => format!("{name}<'a>"),
            Self::Vector(..) | Self::Enum(..) | Self::Struct(..) => self.cpp(),
            Self::Array(element, len) => format!("[{}; {len}]", element.rust()),
            Self::Pair(pair) => format!("Pair<{}, {}>", pair[0].rust(), pair[1].rust()),
            Self::Slice {
                element,
                mutable,
                optional,
            } => {
                let mutable = if *mutable { "mut " } else { "" };
                let slice = format!("&'a {mutable}DeviceSlice<{}>", element.rust);
                if *optional {
                    format!("Option<{slice}>")
                } else {
                    slice
                }
            }
        }
    }

    fn borrows(&self) -> bool {
        match self {
            Self::Slice { .. } => true,
            Self::Array(element, _) => element.borrows(),
            Self::Struct(_, fields) => fields.iter().any(Self::borrows),
            Self::Pair(pair) => pair.iter().any(Self::borrows),
            _ => false,
        }
    }
}

/// What one launch needs, and what it must give.
#[derive(Default)]
pub struct Launch {
    /// Rust statements that make its buffers.
    pub buffers: String,
    pub clauses: Vec<String>,
    /// C++ expressions, and the word that each must be.
    pub reads: Vec<String>,
    pub expected: Vec<u64>,
}

impl Launch {
    fn expect(&mut self, read: String, word: u128) {
        self.reads.push(read);
        self.expected.push(word as u64);
    }
}

/// The generator, and the definitions of the types that it has made.
pub struct Types {
    rng: Rng,
    defined: usize,
    pub cpp: String,
    pub rust: String,
}

impl Types {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            defined: 0,
            cpp: String::new(),
            rust: String::new(),
        }
    }

    pub fn signature(&mut self) -> Vec<Type> {
        // A few have more parameters than a tuple can hold.
        let count = if self.rng.u8(..50) == 0 {
            40
        } else {
            self.rng.usize(..7)
        };
        (0..count).map(|_| self.any(0)).collect()
    }

    fn any(&mut self, depth: u32) -> Type {
        match self.rng.u8(..if depth < 2 { 16 } else { 11 }) {
            0..6 => Type::Scalar(self.scalar(|_| true)),
            6..8 => Type::Vector(self.scalar(|s| s.vector.is_some()), self.rng.usize(1..=4)),
            8 => self.enumeration(),
            9..11 => Type::Slice {
                element: self.scalar(|s| (8..=64).contains(&s.bits)),
                mutable: self.rng.bool(),
                optional: self.rng.u8(..3) == 0,
            },
            11 => Type::Pair(Box::new([self.any(depth + 1), self.any(depth + 1)])),
            12..14 if depth > 0 => Type::Array(Box::new(self.any(depth + 1)), self.rng.usize(1..4)),
            _ => self.structure(depth),
        }
    }

    fn scalar(&mut self, allowed: impl Fn(&&Scalar) -> bool) -> &'static Scalar {
        let choices: Vec<_> = SCALARS.iter().filter(allowed).collect();
        self.rng.choice(choices).unwrap()
    }

    fn bits(&mut self, scalar: &Scalar) -> u128 {
        self.rng.u128(..) >> (128 - scalar.bits)
    }

    fn name(&mut self) -> String {
        self.defined += 1;
        format!("T{}", self.defined)
    }

    fn enumeration(&mut self) -> Type {
        let (name, repr) = (self.name(), &SCALARS[self.rng.usize(..8)]);
        let bits = self.bits(repr) | 1;
        let (rust, cpp, value) = (repr.rust, repr.cpp, repr.integer(bits).unwrap());
        writeln!(self.cpp, "enum class {name} : {cpp} {{ A }};").unwrap();
        writeln!(
            self.rust,
            "#[derive(KernelArg)] #[repr({rust})] enum {name} {{ A, B = {value} }}"
        )
        .unwrap();
        Type::Enum(name, bits)
    }

    fn structure(&mut self, depth: u32) -> Type {
        let fields: Vec<_> = (0..self.rng.usize(..5))
            .map(|_| self.any(depth + 1))
            .collect();
        let [mut cpp, mut rust] = [const { String::new() }; 2];
        for (index, field) in fields.iter().enumerate() {
            write!(cpp, "{} f{index}; ", field.cpp()).unwrap();
            write!(rust, "f{index}: {}, ", field.rust()).unwrap();
        }
        let all_scalars = fields.iter().all(|field| matches!(field, Type::Scalar(_)));
        let align = 1 << self.rng.u8(1..7);
        let (attribute, repr) = match self.rng.u8(..6) {
            0 => (
                format!("__attribute__((aligned({align})))"),
                format!("#[repr(align({align}))]"),
            ),
            1 if all_scalars => (
                "__attribute__((packed))".into(),
                "#[repr(C, packed)]".into(),
            ),
            _ => Default::default(),
        };
        let ty = Type::Struct(self.name(), fields);
        writeln!(self.cpp, "struct {attribute} {} {{ {cpp}}};", ty.cpp()).unwrap();
        writeln!(
            self.rust,
            "#[derive(KernelArg)] {repr} struct {} {{ {rust}}}",
            ty.rust()
        )
        .unwrap();
        ty
    }

    /// A Rust expression for a random value of `ty`, which both languages will call `path`.
    pub fn value(&mut self, ty: &Type, path: &str, launch: &mut Launch) -> String {
        let mut part =
            |ty: &Type, step: String| self.value(ty, &format!("{path}{step}"), launch) + ", ";
        match ty {
            Type::Scalar(scalar) => self.scalar_value(scalar, path, launch),
            Type::Vector(scalar, len) => {
                let axes = [".x", ".y", ".z", ".w"][..*len].iter();
                let parts: String = axes
                    .map(|&axis| part(&Type::Scalar(scalar), axis.into()))
                    .collect();
                format!("{}::new({parts})", ty.cpp())
            }
            Type::Enum(name, bits) => {
                launch.expect(format!("bits({path})"), *bits);
                format!("{name}::B")
            }
            Type::Array(element, len) => {
                let parts: String = (0..*len)
                    .map(|index| part(element, format!("[{index}]")))
                    .collect();
                format!("[{parts}]")
            }
            Type::Struct(name, fields) => {
                let field = |(index, ty)| format!("f{index}: {}", part(ty, format!(".f{index}")));
                format!(
                    "{name} {{ {} }}",
                    fields.iter().enumerate().map(field).collect::<String>()
                )
            }
            Type::Pair(pair) => {
                let (first, second) = (
                    part(&pair[0], ".first".into()),
                    part(&pair[1], ".second".into()),
                );
                format!("Pair {{ first: {first} second: {second} }}")
            }
            Type::Slice { optional: true, .. } if self.rng.bool() => {
                launch.clauses.push(format!("{path}.is_none()"));
                launch.expect(format!("bits({path})"), 0);
                "None".into()
            }
            Type::Slice {
                element,
                mutable,
                optional,
            } => {
                let (bits, len) = (self.bits(element), self.rng.usize(1..100));
                let (buffer, literal) = (format!("b{}", launch.reads.len()), element.literal(bits));
                writeln!(
                    launch.buffers,
                    "let mut {buffer} = stream.upload(&[{literal}; {len}])?;"
                )
                .unwrap();
                launch.clauses.push(format!("{path}.len() == {len}"));
                launch.expect(format!("bits({path}[{}])", len - 1), bits);
                let slice = format!("&{} *{buffer}", if *mutable { "mut" } else { "" });
                if *optional {
                    format!("Some({slice})")
                } else {
                    slice
                }
            }
        }
    }

    fn scalar_value(&mut self, scalar: &Scalar, path: &str, launch: &mut Launch) -> String {
        let bits = self.bits(scalar);
        if scalar.bits == 128 {
            launch.expect(format!("(word){path}"), bits);
            launch.expect(format!("(word)({path} >> 64)"), bits >> 64);
        } else {
            launch.expect(format!("bits({path})"), bits);
        }
        if let Some(value) = scalar.integer(bits) {
            launch
                .clauses
                .push(format!("{value} <= {path} && {path} <= {value}"));
        }
        scalar.literal(bits)
    }
}
