//! Bodies that are compressed, in another charset, or large.

use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use runbook_tests::{Folder, Mock, Reply, reply, step};

use crate::wire::gzip;
use crate::{assert_cells, run, run_in};

/// 80 MiB of zeros.
const BROTLI_BOMB: &[u8] = b"\
    \xcf\xff\xff\x7f\x00\x24\x00\xe2\xb1\x40\x72\xef\xff\xf9\xff\xff\x0f\x80\x04\x40\x1c\x16\
    \x80\xee\xfd\x3f\xff\xff\xff\x01\x90\x00\x88\xc3\x02\xd0\xbd\xff\xe7\xff\xff\x3f\x00\x12\
    \x00\x71\x58\x00\xba\xf7\xff\xfc\xff\xff\x07\x40\x02\x20\x0e\x0b\x40\xf7\xfe\x7f";

/// A Brotli stream with one block that is stored as it is, and an empty last one.
fn brotli(bytes: &[u8]) -> Vec<u8> {
    let header = (bytes.len() as u32 - 1) << 4 | 1 << 20;
    [&header.to_le_bytes()[..3], bytes, &[3]].concat()
}

/// A Zstandard frame with one block that is stored as it is.
fn zstd(bytes: &[u8]) -> Vec<u8> {
    let block = (bytes.len() as u32) << 3 | 1;
    [&[0x28, 0xb5, 0x2f, 0xfd, 0, 0], &block.to_le_bytes()[..3], bytes].concat()
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// Each row is a header and a body, which are held against `claims`, and how the cell starts.
#[track_caller]
fn assert_bodies(claims: &str, rows: Vec<(&'static str, Vec<u8>, &'static str)>) {
    let steps: String = (0..rows.len())
        .map(|n| step(&format!("S{n:02}"), &format!("GET /{n}"), &format!("200. {claims}")))
        .collect();
    let expected: Vec<_> = rows.iter().map(|row| row.2).collect();
    let mock = Mock::new(move |seen| {
        let (header, body, _) = &rows[seen.line[5..].parse::<usize>().unwrap()];
        reply(200, body.clone()).header(header)
    });
    assert_cells(&run(&steps, &mock), &expected);
}

#[test]
fn a_body_is_read_as_it_declares() {
    let (text, latin) = ("José".as_bytes(), b"Jos\xe9".to_vec());
    let frames =
        [&zstd(b"Jo")[..], b"\x50\x2a\x4d\x18\x01\0\0\0?", &zstd("sé".as_bytes())].concat();
    assert_bodies(
        "The body contains `José`. The body does not contain `Ann`.",
        vec![
            ("Content-Encoding: br", brotli(text), "passed"),
            ("Content-Encoding: zstd", frames, "passed"),
            (
                "Content-Encoding: gzip, BR\r\nContent-Encoding: zstd",
                zstd(&brotli(&gzip(text))),
                "passed",
            ),
            ("Content-Encoding: br", brotli(text)[..5].into(), "failed: the body is not valid br"),
            (
                "Content-Encoding: zstd",
                zstd(text)[..11].into(),
                "failed: the body is not valid zstd",
            ),
            ("Content-Type: text/csv;Charset=\"ISO-8859-1\"", latin.clone(), "passed"),
            ("Content-Type: text/csv; charset=utf-16le", utf16("José"), "passed"),
            ("Content-Type: text/csv", utf16("\u{feff}José"), "passed"),
            ("Content-Type: text/html", [&b"<meta charset=latin1>"[..], &latin].concat(), "passed"),
            ("Content-Type: application/json; charset=iso-8859-1", text.into(), "failed"),
        ],
    );
}

#[test]
fn a_body_that_cannot_be_decoded_shows_no_absence() {
    assert_bodies(
        "The body does not contain `José`.",
        vec![
            (
                "Content-Encoding: lzma",
                "x".into(),
                "failed: the body cannot be read: its content coding",
            ),
            (
                "Content-Type: text/plain; charset=cp037",
                "x".into(),
                "failed: the body cannot be read",
            ),
            (
                "Content-Type: text/plain; charset=utf-16le",
                "x".into(),
                "failed: the body is not in",
            ),
            (
                "Content-Type: text/plain; charset=latin1",
                "José".into(),
                "failed: the body: expected",
            ),
        ],
    );
}

#[test]
fn a_decoded_body_is_shown_and_masked() {
    let mock = Mock::new(|_| {
        reply(500, brotli(&utf16("José password=zq9-secret")))
            .header("Content-Encoding: br")
            .header("Content-Type: text/plain; charset=utf-16le")
    });
    run(&step("S01", "GET /", "200."), &mock).shows("José password=***").hides("zq9");
}

#[test]
fn the_kept_start_of_a_long_body_leaves_no_part_of_a_secret() {
    // Only the second step tells that the value is a secret.
    let secret = format!("zq9{}", "aB3".repeat(40_000));
    let body = format!("{{\n  \"note\": \"{secret}\"\n}}");
    let shown = format!("note\\\":\\\"***… ({} bytes in all)", body.len());
    let mock = Mock::new(move |seen| match seen.line.as_str() {
        "GET /note" => reply(500, body.as_str()),
        _ => reply(200, format!("password={secret}")),
    });
    let steps = step("S01", "GET /note", "200.") + &step("S02", "GET /later", "200.");
    run(&steps, &mock).shows(&shown).hides("zq9");
}

#[test]
fn large_bodies_take_turns_and_all_arrive() {
    // With no length, each needs the share of the largest body, so only two are read at once.
    let body = format!("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{}end", "x".repeat(3 << 20));
    let mock = Mock::new(move |_| Reply::raw(body.as_str()));
    let folder = Folder::project();
    let claims = "200. The body contains `xend`. Read-back: `GET /again` returns 200.";
    for n in 0..5 {
        folder.runbook(&format!("shop.flow{n}"), "roles: [admin]", &step("S01", "GET /", claims));
    }
    assert_cells(&run_in(&folder, &mock, &["--json"]), &["passed"; 5]);
}

#[test]
fn a_compression_bomb_is_stopped_at_the_limit() {
    // Each block is one byte, repeated 128 Ki times. The frame holds 8 GiB, and never ends.
    let run_of_zeros = [&(128u32 << 13 | 2).to_le_bytes()[..3], &[0]].concat();
    let zstd = [&[0x28, 0xb5, 0x2f, 0xfd, 0, 0x58][..], &run_of_zeros.repeat(1 << 16)].concat();
    let mut zlib = ZlibEncoder::new(Vec::new(), Compression::fast());
    zlib.write_all(&[0; 1 << 20]).unwrap();
    zlib.flush().unwrap();
    let start = zlib.get_ref().len();
    zlib.write_all(&[0; 1 << 20]).unwrap();
    zlib.flush().unwrap();
    let deflate = [&zlib.get_ref()[..start], &zlib.get_ref()[start..].repeat(200)].concat();
    let gzip_twice = gzip(&gzip(&[0; 1 << 20]).repeat(1024));
    let too_large = "failed: the body is larger than the limit of 64 MiB";
    assert_bodies(
        "",
        vec![
            ("Content-Encoding: zstd", zstd, too_large),
            ("Content-Encoding: br", BROTLI_BOMB.to_vec(), too_large),
            ("Content-Encoding: deflate", deflate, too_large),
            ("Content-Encoding: gzip, gzip", gzip_twice, too_large),
        ],
    );
}
