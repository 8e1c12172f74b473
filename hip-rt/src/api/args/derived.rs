//! The structs that derive `KernelArg`.
//!
//! Generic code knows a slice's element only as `Pod`, so it looks for the fields here.
#![allow(missing_docs, reason = "public only for the macros, and hidden")]

use std::any::TypeId;
use std::iter;
use std::sync::OnceLock;

use super::KernelArg;
use crate::types::{Pointee, Shape};

static FIRST: OnceLock<&'static Derived> = OnceLock::new();

/// A link of a list of statics, since it is built before `main`, where nothing may allocate.
#[derive(Debug)]
pub struct Derived {
    id: fn() -> TypeId,
    shape: &'static Shape,
    next: OnceLock<&'static Self>,
}

impl Derived {
    pub const fn of<T: KernelArg + 'static>() -> Self {
        Self {
            id: TypeId::of::<T>,
            shape: T::SHAPE,
            next: OnceLock::new(),
        }
    }

    pub fn register(&'static self) {
        let mut link = &FIRST;
        loop {
            let listed = *link.get_or_init(|| self);
            if std::ptr::eq(listed, self) {
                return;
            }
            link = &listed.next;
        }
    }

    pub(super) fn shape_of(pointee: &Pointee) -> Option<&'static Shape> {
        let id = (pointee.id)();
        let mut all = iter::successors(FIRST.get(), |derived| derived.next.get());
        let shape = all.find(|derived| (derived.id)() == id)?.shape;
        // One with pointers is no `Pod`, and might point to itself.
        (shape.uses == 0 && shape.size == pointee.size).then_some(shape)
    }
}
