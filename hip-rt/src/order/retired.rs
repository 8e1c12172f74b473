//! Dropped resources that work in flight may still use.
//!
//! `Drop` calls no driver, because that can block or fail. It leaves the resource here with the
//! points that may use it, and a later call releases it. Never releasing one is always safe.

use std::mem;

use super::{Context, Point};
use crate::base::sync::Mutex;
use crate::driver::Driver;
use crate::types::Result;

/// With more than this many waiting, making another resource first waits for them.
const MAX_WAITING: usize = 256;

type Release = Box<dyn FnOnce(&dyn Driver) -> Result<()> + Send>;

#[derive(Default)]
pub(crate) struct Retired(Mutex<Vec<Resource>>);

struct Resource {
    users: Vec<Point>,
    release: Release,
}

impl Retired {
    /// Arranges for `release` to be called once all of `users` have finished.
    pub(crate) fn add(
        &self,
        users: Vec<Point>,
        release: impl FnOnce(&dyn Driver) -> Result<()> + Send + 'static,
    ) {
        self.0.lock().push(Resource {
            users,
            release: Box::new(release),
        });
    }

    /// Call this before making a resource that will be retired, so that they cannot pile up.
    pub(crate) fn release_finished(&self, context: &Context) -> Result<()> {
        context.check()?;
        if self.0.lock().len() > MAX_WAITING {
            return self.release_all(context);
        }
        self.release_if(context, Point::poll)
    }

    pub(crate) fn release_all(&self, context: &Context) -> Result<()> {
        // Releasing a texture retires its array, and a pool's last buffer the pool.
        (0..2).try_for_each(|_| self.release_if(context, |point| point.wait().map(|()| true)))
    }

    fn release_if(
        &self,
        context: &Context,
        finished: impl Fn(&Point) -> Result<bool>,
    ) -> Result<()> {
        if context.defers_releases() {
            return Ok(());
        }
        let mut result = Ok(());
        let resources = mem::take(&mut *self.0.lock());
        for resource in resources {
            let mut unfinished = resource.users.iter().map(&finished);
            match unfinished.find(|finished| !matches!(finished, Ok(true))) {
                None => result = result.and(context.call(resource.release)),
                Some(Ok(_)) => self.0.lock().push(resource),
                // What a failed device may still touch is leaked, and that may be another device.
                Some(Err(_)) => result = result.and(context.check()),
            }
        }
        result
    }
}
