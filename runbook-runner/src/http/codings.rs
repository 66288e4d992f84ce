//! Undoes the content codings of a reply, such as gzip.

use std::io::{self, Read};

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use reqwest::header::{CONTENT_ENCODING, HeaderMap};

use super::download::{MAX_BODY_BYTES, check_size};
use crate::check::Unreadable;
use crate::{Error, Result};

/// Each may grow the body to the limit, so their number has one too.
const MAX_CODINGS: usize = 5;

/// What servers write for a body that has no coding.
const NO_CODING: [&str; 4] = ["", "identity", "none", "utf-8"];

/// Appends what the input decodes to, and stops soon after the limit of a body.
type Decoder = fn(&[u8], &mut Vec<u8>) -> io::Result<()>;

/// A body with its codings undone.
pub(super) struct Decoded {
    pub(super) body: Vec<u8>,
    /// Why one is left. Checks of the status and the headers still work.
    pub(super) still_coded: Option<Unreadable>,
}

pub(super) fn decode(headers: &HeaderMap, mut body: Vec<u8>) -> Result<Decoded> {
    let mut codings = Vec::new();
    for value in headers.get_all(CONTENT_ENCODING) {
        let list = String::from_utf8_lossy(value.as_bytes()).to_ascii_lowercase();
        codings.extend(list.split(',').map(|coding| coding.trim().to_owned()));
    }
    codings.retain(|coding| !NO_CODING.contains(&coding.as_str()));
    if codings.len() > MAX_CODINGS {
        return Err(Error::failed(format!("the body has more than {MAX_CODINGS} content codings")));
    }
    // They are listed in the order in which they were applied.
    while let Some(coding) = codings.pop().filter(|_| !body.is_empty()) {
        let decoder = match decoder(&coding) {
            Ok(decoder) => decoder,
            Err(why) => return Ok(Decoded { body, still_coded: Some(why) }),
        };
        let mut decoded = Vec::new();
        decoder(&body, &mut decoded).map_err(|error| {
            Error::failed(format!("the body is not valid {coding}, or is truncated: {error}"))
        })?;
        check_size(decoded.len())?;
        body = decoded;
    }
    Ok(Decoded { body, still_coded: None })
}

fn decoder(coding: &str) -> Result<Decoder, Unreadable> {
    match coding {
        "gzip" | "x-gzip" => Ok(|input, output| read(MultiGzDecoder::new(input), output)),
        "deflate" => Ok(|input, output| read(ZlibDecoder::new(input), output)),
        #[cfg(feature = "brotli")]
        "br" => {
            Ok(|input, output| read(brotli_decompressor::Decompressor::new(input, 8192), output))
        }
        #[cfg(not(feature = "brotli"))]
        "br" => Err(Unreadable::NeedsFeature { encoding: coding.to_owned(), feature: "brotli" }),
        #[cfg(feature = "zstd")]
        "zstd" => Ok(zstd),
        #[cfg(not(feature = "zstd"))]
        "zstd" => Err(Unreadable::NeedsFeature { encoding: coding.to_owned(), feature: "zstd" }),
        _ => Err(Unreadable::UnknownCoding(coding.to_owned())),
    }
}

fn read(decoder: impl Read, output: &mut Vec<u8>) -> io::Result<()> {
    let room = (MAX_BODY_BYTES + 1).saturating_sub(output.len());
    decoder.take(room as u64).read_to_end(output).map(drop)
}

/// The crate reads one frame at a time, and a body may have several.
#[cfg(feature = "zstd")]
fn zstd(mut input: &[u8], output: &mut Vec<u8>) -> io::Result<()> {
    use ruzstd::decoding::StreamingDecoder;
    use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};

    while !input.is_empty() && output.len() <= MAX_BODY_BYTES {
        match StreamingDecoder::new(&mut input) {
            Ok(frame) => read(frame, output)?,
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                length,
                ..
            })) => input = input.get(length as usize..).ok_or(io::ErrorKind::UnexpectedEof)?,
            Err(error) => return Err(io::Error::other(error)),
        }
    }
    Ok(())
}
