//! What a unit may take and give.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// An input or an output: any serde type that can cross threads. It is the unit's schema.
pub trait Data: Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> Data for T {}

/// A unit's settings. They are part of the key of each recording.
pub trait Config: Serialize + Send + Sync + 'static {}

impl<T: Serialize + Send + Sync + 'static> Config for T {}
