//! What a `safe fn` demands besides its clauses, and the bounds that lift those demands.
//!
//! Only a bound that cannot be there by accident counts: an inequality that always applies (so
//! not one side of `||`), against a constant. `m <= n` and `x.len() == y.len()` lift nothing.

use super::{Contract, Expr, Op, Operand, Reading, Source};

pub fn add(contract: &mut Contract) {
    let mut lifted = Vec::new();
    for clause in &contract.clauses {
        find_bounds(&clause.expr, &contract.operands, &mut lifted);
    }
    for axis in [1, 2] {
        let on_axis =
            |operand: &Operand| matches!(operand.source, Source::Geometry(_, a) if a == axis);
        if !contract.operands.iter().any(on_axis) {
            contract.flat_axes.push(axis);
        }
    }
    for (index, operand) in contract.operands.iter_mut().enumerate() {
        let has_default = matches!(reading(operand), Some(Reading::Integer | Reading::Length));
        operand.guarded = has_default && !lifted.contains(&index);
    }
}

/// Adds the integers that `expr` bounds from below, and the lengths that it bounds from above.
fn find_bounds(expr: &Expr, operands: &[Operand], lifted: &mut Vec<usize>) {
    let Expr::Apply(op, sides) = expr else {
        return;
    };
    let is_constant = |expr: &Expr| {
        let mut used = expr.operands().into_iter();
        used.all(|index| matches!(operands[index].source, Source::Constant(_)))
    };
    let reads = |index: usize, kind| reading(&operands[index]) == Some(kind);

    match (op, &sides[..]) {
        (Op::And, _) => sides
            .iter()
            .for_each(|side| find_bounds(side, operands, lifted)),
        (Op::Less | Op::AtMost, [low, high]) => {
            // `-radius <= shift` plainly allows a negative `shift`, and so does `shift.abs() <= 4`.
            if is_constant(low) || matches!(low, Expr::Apply(Op::Negate, _)) {
                lifted.extend(operand(high).filter(|&index| reads(index, Reading::Integer)));
            }
            if let Expr::Apply(Op::Abs, inner) = low {
                lifted.extend(operand(&inner[0]).filter(|&index| reads(index, Reading::Integer)));
            }
            if is_constant(high) {
                lifted.extend(
                    terms(low)
                        .into_iter()
                        .filter(|&index| reads(index, Reading::Length)),
                );
            }
        }
        _ => {}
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

/// The operands of a sum or a product.
fn terms(expr: &Expr) -> Vec<usize> {
    match expr {
        Expr::Apply(Op::Add | Op::Multiply, sides) => sides.iter().flat_map(terms).collect(),
        _ => operand(expr).into_iter().collect(),
    }
}
