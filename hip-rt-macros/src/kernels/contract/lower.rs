//! Turns the Rust syntax of a clause into a contract's own expression.

use syn::{BinOp, ExprBinary, ExprCall, ExprCast, ExprLit, ExprMethodCall, Lit, UnOp};

use super::operands::Operands;
use super::{Expr, Op, Reading, ungroup};
use crate::errors::refuse;
use crate::text;
use crate::types;

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Integer,
    Condition,
}

/// The methods of integers: name, operation, number of arguments and sort of the result.
const METHODS: [(&str, Op, usize, Sort); 8] = [
    ("min", Op::Other("min"), 1, Sort::Integer),
    ("max", Op::Other("max"), 1, Sort::Integer),
    ("abs", Op::Abs, 0, Sort::Integer),
    ("pow", Op::Other("pow"), 1, Sort::Integer),
    ("div_ceil", Op::Other("div_ceil"), 1, Sort::Integer),
    (
        "next_multiple_of",
        Op::Other("next_multiple_of"),
        1,
        Sort::Integer,
    ),
    (
        "is_multiple_of",
        Op::Other("is_multiple_of"),
        1,
        Sort::Condition,
    ),
    (
        "is_power_of_two",
        Op::Other("is_power_of_two"),
        0,
        Sort::Condition,
    ),
];
const SLICE_METHODS: [&str; 5] = ["len", "is_empty", "is_some", "is_none", "bound"];
const DIFFERS: Op = Op::Other("differs");

pub fn condition(expr: &syn::Expr, operands: &mut Operands) -> syn::Result<Expr> {
    lower_as(Sort::Condition, expr, operands)
}

fn integer(expr: &syn::Expr, operands: &mut Operands) -> syn::Result<Expr> {
    lower_as(Sort::Integer, expr, operands)
}

fn lower_as(wanted: Sort, expr: &syn::Expr, operands: &mut Operands) -> syn::Result<Expr> {
    match (wanted, lower(wanted, expr, operands)?) {
        (Sort::Condition, (_, Sort::Integer)) => refuse(
            expr,
            "expected a condition, found an integer; compare it with something",
        ),
        (Sort::Integer, (_, Sort::Condition)) => {
            refuse(expr, "expected an integer, found a condition")
        }
        (_, (lowered, _)) => Ok(lowered),
    }
}

/// `hint` is the sort to assume where the syntax does not tell.
fn lower(hint: Sort, expr: &syn::Expr, operands: &mut Operands) -> syn::Result<(Expr, Sort)> {
    match ungroup(expr) {
        syn::Expr::Lit(ExprLit { lit, .. }) => match lit {
            Lit::Int(int) if !int.suffix().starts_with('f') => {
                Ok((Expr::Literal(int.base10_parse()?), Sort::Integer))
            }
            Lit::Bool(flag) => Ok((Expr::Literal(flag.value.into()), Sort::Condition)),
            _ => refuse(lit, "a contract computes with integers only"),
        },
        syn::Expr::Binary(binary) => lower_binary(binary, operands),
        syn::Expr::Unary(unary) => match unary.op {
            UnOp::Neg(_) => {
                let inner = integer(&unary.expr, operands)?;
                Ok((Expr::Apply(Op::Negate, vec![inner]), Sort::Integer))
            }
            UnOp::Not(_) if hint == Sort::Integer => refuse(
                unary,
                "a contract's integers have no width to complement; `!` works on one only as a \
                 mask, as in `n & !3`",
            ),
            UnOp::Not(_) => {
                let inner = condition(&unary.expr, operands)?;
                Ok((
                    Expr::Apply(Op::Equals, vec![inner, Expr::Literal(0)]),
                    Sort::Condition,
                ))
            }
            _ => refuse(unary, "a contract cannot read device memory"),
        },
        syn::Expr::Cast(cast) => Ok((lower_cast(cast, operands)?, Sort::Integer)),
        syn::Expr::Call(call) if text::is_if(call) => lower_if(hint, call, operands),
        syn::Expr::Call(call) => lower_call(call, operands),
        syn::Expr::MethodCall(call) => lower_method(call, operands),
        leaf @ (syn::Expr::Path(_) | syn::Expr::Field(_) | syn::Expr::Index(_)) => {
            let is_flag = operands.is_flag(leaf).unwrap_or(hint == Sort::Condition);
            match is_flag {
                true => Ok((operands.value(leaf, Reading::Flag)?, Sort::Condition)),
                false => Ok((operands.value(leaf, Reading::Integer)?, Sort::Integer)),
            }
        }
        _ => refuse(expr, "a contract cannot contain this kind of expression"),
    }
}

/// Without `else`, it is a condition that holds wherever its test does not.
fn lower_if(hint: Sort, call: &ExprCall, operands: &mut Operands) -> syn::Result<(Expr, Sort)> {
    let parts: Vec<_> = call.args.iter().collect();
    let (test, then, otherwise) = match parts[..] {
        [test, then] => (test, then, None),
        [test, then, otherwise] => (test, then, Some(otherwise)),
        _ => return refuse(call, super::rewrite::IF_FORM),
    };
    let test = condition(test, operands)?;
    let (then, sort) = lower(hint, then, operands)?;
    let otherwise = match (otherwise, sort) {
        (Some(otherwise), _) => lower_as(sort, otherwise, operands)?,
        (None, Sort::Condition) => Expr::Literal(1),
        (None, Sort::Integer) => {
            return refuse(call, "an `if` that gives an integer needs an `else`");
        }
    };
    Ok((
        Expr::Apply(Op::Other("choose"), vec![test, then, otherwise]),
        sort,
    ))
}

fn lower_binary(binary: &ExprBinary, operands: &mut Operands) -> syn::Result<(Expr, Sort)> {
    use Sort::{Condition, Integer};
    let (op, takes, gives) = match binary.op {
        BinOp::And(_) => (Op::And, Condition, Condition),
        BinOp::Or(_) => (Op::Other("or"), Condition, Condition),
        BinOp::Lt(_) | BinOp::Gt(_) => (Op::Less, Integer, Condition),
        BinOp::Le(_) | BinOp::Ge(_) => (Op::AtMost, Integer, Condition),
        BinOp::Eq(_) => return lower_equality(Op::Equals, binary, operands),
        BinOp::Ne(_) => return lower_equality(DIFFERS, binary, operands),
        BinOp::Add(_) => (Op::Other("plus"), Integer, Integer),
        BinOp::Sub(_) => (Op::Other("minus"), Integer, Integer),
        BinOp::Mul(_) => (Op::Other("times"), Integer, Integer),
        BinOp::Div(_) => (Op::Other("quotient"), Integer, Integer),
        BinOp::Rem(_) => (Op::Other("remainder"), Integer, Integer),
        BinOp::Shl(_) => (Op::Other("shift_left"), Integer, Integer),
        BinOp::Shr(_) => (Op::Other("shift_right"), Integer, Integer),
        BinOp::BitOr(_) => (Op::Other("bit_or"), Integer, Integer),
        BinOp::BitXor(_) => (Op::Other("bit_xor"), Integer, Integer),
        BinOp::BitAnd(_) => {
            let sides = vec![
                mask(&binary.left, operands)?,
                mask(&binary.right, operands)?,
            ];
            return Ok((Expr::Apply(Op::Other("bit_and"), sides), Integer));
        }
        _ => return refuse(binary.op, "a contract cannot assign"),
    };
    let mut sides = vec![
        lower_as(takes, &binary.left, operands)?,
        lower_as(takes, &binary.right, operands)?,
    ];
    if matches!(binary.op, BinOp::Gt(_) | BinOp::Ge(_)) {
        sides.reverse();
    }
    Ok((Expr::Apply(op, sides), gives))
}

/// Conditions are 0 or 1 at run time, so either sort can be compared.
fn lower_equality(
    op: Op,
    binary: &ExprBinary,
    operands: &mut Operands,
) -> syn::Result<(Expr, Sort)> {
    let (left, _) = lower(Sort::Integer, &binary.left, operands)?;
    let (right, _) = lower(Sort::Integer, &binary.right, operands)?;
    Ok((Expr::Apply(op, vec![left, right]), Sort::Condition))
}

/// One side of `&`, where a complement means the same at any width.
fn mask(expr: &syn::Expr, operands: &mut Operands) -> syn::Result<Expr> {
    match ungroup(expr) {
        syn::Expr::Unary(unary) if matches!(unary.op, UnOp::Not(_)) => {
            let inner = integer(&unary.expr, operands)?;
            Ok(Expr::Apply(Op::Other("complement"), vec![inner]))
        }
        _ => integer(expr, operands),
    }
}

fn lower_cast(cast: &ExprCast, operands: &mut Operands) -> syn::Result<Expr> {
    let Some(target) = types::word(&cast.ty).filter(|name| types::is_integer(name)) else {
        return refuse(
            &cast.ty,
            "a contract can cast only to a primitive integer type",
        );
    };
    let inner = match ungroup(&cast.expr) {
        // Only the compiler can cast an enum's variant.
        syn::Expr::Path(path) if path.path.segments.len() > 1 => {
            operands.constant(&cast.expr, quote::quote!(#path as ::core::primitive::i128))
        }
        inner => lower(Sort::Integer, inner, operands)?.0,
    };
    Ok(Expr::Cast(Box::new(inner), target.clone()))
}

fn lower_call(call: &ExprCall, operands: &mut Operands) -> syn::Result<(Expr, Sort)> {
    let function = match ungroup(&call.func) {
        syn::Expr::Path(path) => path.path.segments.last(),
        _ => None,
    };
    let arguments: Vec<_> = call.args.iter().collect();
    match (function, &arguments[..]) {
        (Some(function), [pointer, bytes]) if function.ident == "aligned" => {
            let sides = vec![
                operands.argument(pointer, Reading::Address)?,
                integer(bytes, operands)?,
            ];
            Ok((
                Expr::Apply(Op::Other("is_multiple_of"), sides),
                Sort::Condition,
            ))
        }
        (Some(function), []) if function.ident == "size_of" || function.ident == "align_of" => {
            let constant = operands.constant(call, quote::quote!(::core::mem::#function()));
            Ok((constant, Sort::Integer))
        }
        _ => refuse(
            call,
            "a contract can call only `aligned(slice, bytes)`, `size_of::<T>()`, \
             `align_of::<T>()` and the block's `#[condition]`s; put other results in a `const`",
        ),
    }
}

fn lower_method(call: &ExprMethodCall, operands: &mut Operands) -> syn::Result<(Expr, Sort)> {
    let name = call.method.to_string();
    let method = METHODS.iter().find(|(known, ..)| *known == name);
    if method.is_none() && !SLICE_METHODS.contains(&name.as_str()) {
        let message = format!(
            "a contract has no method `{name}`; slices have {}, and integers have {}",
            text::list(SLICE_METHODS),
            text::list(METHODS.map(|(name, ..)| name)),
        );
        return refuse(&call.method, message);
    }
    let arity = method.map_or(0, |&(_, _, arity, _)| arity);
    if call.args.len() != arity || call.turbofish.is_some() {
        let takes = if arity == 0 {
            "no arguments"
        } else {
            "one argument"
        };
        return refuse(call, format!("`{name}` takes {takes}"));
    }

    if let Some(&(_, op, _, sort)) = method {
        let arguments = std::iter::once(&*call.receiver).chain(&call.args);
        let arguments = arguments.map(|argument| integer(argument, operands));
        return Ok((Expr::Apply(op, arguments.collect::<Result<_, _>>()?), sort));
    }
    if name == "bound" {
        return Ok((operands.bound(&call.receiver)?, Sort::Integer));
    }
    let length = operands.argument(&call.receiver, Reading::Length)?;
    // An optional slice is passed as null exactly when its length is zero.
    let op = match name.as_str() {
        "len" => return Ok((length, Sort::Integer)),
        "is_some" => DIFFERS,
        _ => Op::Equals,
    };
    Ok((
        Expr::Apply(op, vec![length, Expr::Literal(0)]),
        Sort::Condition,
    ))
}
