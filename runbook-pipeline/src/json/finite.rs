//! Finds a NaN or an infinity. `serde_json` writes both as `null`, which would read back as `None`.

use serde::Serialize;
use serde::ser::{self, Error as _};
use serde_json::Error;

pub(crate) fn check(value: &impl Serialize) -> Result<(), Error> {
    value.serialize(FiniteCheck)
}

/// A serializer that writes nothing, and fails at a float that is not finite.
struct FiniteCheck;

/// Methods that have nothing to look at, those that have a value, and those that open a collection.
macro_rules! methods {
    (fine: $($name:ident($($type:ty),*))*) => {
        $(fn $name(self, $(_: $type),*) -> Result<(), Error> { Ok(()) })*
    };
    (inner: $($name:ident($($type:ty),*))*) => {
        $(fn $name<T: Serialize + ?Sized>(self, $(_: $type,)* value: &T) -> Result<(), Error> { value.serialize(self) })*
    };
    (open: $($name:ident($($type:ty),*))*) => {
        $(fn $name(self, $(_: $type),*) -> Result<Self, Error> { Ok(self) })*
    };
}

impl ser::Serializer for FiniteCheck {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fn serialize_f32(self, number: f32) -> Result<(), Error> {
        self.serialize_f64(number.into())
    }

    fn serialize_f64(self, number: f64) -> Result<(), Error> {
        if number.is_finite() {
            Ok(())
        } else {
            Err(Error::custom(format_args!("it holds {number}")))
        }
    }

    methods!(fine:
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_none() serialize_unit() serialize_unit_struct(&'static str)
        serialize_unit_variant(&'static str, u32, &'static str)
    );
    methods!(inner:
        serialize_some() serialize_newtype_struct(&'static str)
        serialize_newtype_variant(&'static str, u32, &'static str)
    );
    methods!(open:
        serialize_seq(Option<usize>) serialize_map(Option<usize>) serialize_tuple(usize)
        serialize_struct(&'static str, usize) serialize_tuple_struct(&'static str, usize)
        serialize_struct_variant(&'static str, u32, &'static str, usize)
        serialize_tuple_variant(&'static str, u32, &'static str, usize)
    );
}

macro_rules! collections {
    ($($collection:ident { $($name:ident($($type:ty)?))* })*) => {$(
        impl ser::$collection for FiniteCheck {
            type Ok = ();
            type Error = Error;

            $(fn $name<T: Serialize + ?Sized>(&mut self, $(_: $type,)? value: &T) -> Result<(), Error> {
                value.serialize(FiniteCheck)
            })*

            methods!(fine: end());
        }
    )*};
}

collections! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeStruct { serialize_field(&'static str) }
    SerializeStructVariant { serialize_field(&'static str) }
}
