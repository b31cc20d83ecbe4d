//! Finds the departments below one, without going through all of a space's.

use std::{collections::HashMap, sync::Arc};

use crate::directory::{DepartmentId, Space};

/// It is built again whenever it is given another copy of the space.
#[derive(Default)]
pub struct Tree {
    of: Option<Arc<Space>>,
    /// For each department, all that lie below it at any depth.
    below: HashMap<DepartmentId, Vec<DepartmentId>>,
}

impl Tree {
    /// `top`, and the departments below it.
    pub fn within<'a>(&'a mut self, space: &Arc<Space>, top: &'a DepartmentId) -> Vec<&'a DepartmentId> {
        if !self.of.as_ref().is_some_and(|known| Arc::ptr_eq(known, space)) {
            *self = Self { of: Some(space.clone()), below: HashMap::new() };
            for department in space.departments.keys() {
                for above in space.lineage(department).skip(1) {
                    self.below.entry(above.clone()).or_default().push(department.clone());
                }
            }
        }
        std::iter::once(top).chain(self.below.get(top).into_iter().flatten()).collect()
    }
}
