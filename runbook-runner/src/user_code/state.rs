//! What `#[preconditions]` returned, as the other functions borrow it.

use std::any::Any;
use std::cell::{Ref, RefCell, RefMut};
use std::rc::{Rc, Weak};

use crate::error::ErrorKind;
use crate::{Error, Result};

/// What `#[preconditions]` returned, if it did.
pub struct State<S>(Option<Rc<RefCell<S>>>);

impl<S: 'static> State<S> {
    pub(super) fn of(erased: Option<&Weak<dyn Any>>) -> Self {
        Self(erased.and_then(Weak::upgrade).and_then(|state| state.downcast().ok()))
    }

    /// For a parameter `&S`.
    pub fn read(&self) -> Result<Ref<'_, S>> {
        self.cell()?.try_borrow().map_err(|_| held_by_the_step())
    }

    /// For a parameter `&mut S`.
    pub fn write(&self) -> Result<RefMut<'_, S>> {
        self.cell()?.try_borrow_mut().map_err(|_| held_by_the_step())
    }

    fn cell(&self) -> Result<&RefCell<S>> {
        let message = "the state from #[preconditions] was lost with a function that hung";
        self.0.as_deref().ok_or_else(|| Error::new(ErrorKind::NoState, message))
    }
}

fn held_by_the_step() -> Error {
    Error::blocked(
        "this claim's function and the `#[step]` function both take the state, one as `&mut`",
    )
    .help("take it as `&` in both, and keep what changes in a `Cell` or a `RefCell`")
}
