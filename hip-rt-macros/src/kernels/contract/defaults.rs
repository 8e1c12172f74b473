//! What a `safe fn` demands besides its clauses, and the bounds that lift those demands.
//!
//! Only a bound that cannot be there by accident counts: an inequality that always applies (so
//! not one side of `||`), against a constant. `m <= n` and `x.len() == y.len()` lift nothing, and
//! neither do `x.len() <= 1024` and `block.y == 1`, which only narrow a contract.

use super::{Contract, Expr, Op, Operand, Reading, Source};

pub fn add(contract: &mut Contract) {
    let Contract {
        operands,
        clauses,
        flat_axes,
        ..
    } = contract;
    for operand in operands.iter_mut() {
        operand.guarded = matches!(reading(operand), Some(Reading::Integer | Reading::Length));
    }
    *flat_axes = vec![1, 2];
    for condition in clauses.iter().flat_map(|clause| conditions(&clause.expr)) {
        if let Expr::Apply(Op::Less | Op::AtMost, sides) = condition {
            apply_bound(&sides[0], &sides[1], operands);
        }
        if !is_at_most_one(condition) {
            for index in condition.operands() {
                if let Source::Geometry(_, used) = operands[index].source {
                    flat_axes.retain(|&axis| axis != used);
                }
            }
        }
    }
}

/// The parts of a clause that always apply.
fn conditions(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Apply(Op::And, sides) => sides.iter().flat_map(conditions).collect(),
        _ => vec![expr],
    }
}

/// Notes an integer that is bounded from below, or a length that is bounded from above.
fn apply_bound(low: &Expr, high: &Expr, operands: &mut [Operand]) {
    let is_constant = |expr: &Expr| {
        let mut used = expr.operands().into_iter();
        used.all(|index| matches!(operands[index].source, Source::Constant(_)))
    };
    let read = |expr, kind| operand(expr).filter(|&index| reading(&operands[index]) == Some(kind));

    // `-radius <= shift` plainly allows a negative `shift`, and so does `shift.abs() <= 4`.
    let has_floor = is_constant(low) || matches!(low, Expr::Apply(Op::Negate, _));
    let floored = read(high, Reading::Integer).filter(|_| has_floor);
    let magnitude = match low {
        Expr::Apply(Op::Abs, inner) => read(&inner[0], Reading::Integer),
        _ => None,
    };
    let capped = read(low, Reading::Length).filter(|_| is_constant(high));

    for index in floored.into_iter().chain(magnitude) {
        operands[index].guarded = false;
    }
    if let Some(index) = capped {
        operands[index].ceilings.push(high.clone());
    }
}

/// Whether it says no more than that one operand is 1, or at most that.
fn is_at_most_one(condition: &Expr) -> bool {
    let Expr::Apply(op, sides) = condition else {
        return false;
    };
    match (op, &sides[..]) {
        (Op::Equals | Op::AtMost, [size, Expr::Literal(1)])
        | (Op::Equals, [Expr::Literal(1), size])
        | (Op::Less, [size, Expr::Literal(2)]) => operand(size).is_some(),
        _ => false,
    }
}

fn reading(operand: &Operand) -> Option<Reading> {
    match operand.source {
        Source::Argument(_, reading) => Some(reading),
        _ => None,
    }
}

fn operand(expr: &Expr) -> Option<usize> {
    match expr {
        Expr::Operand(index) => Some(*index),
        Expr::Cast(inner, _) => operand(inner),
        _ => None,
    }
}
