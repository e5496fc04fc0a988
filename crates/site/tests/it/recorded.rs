//! HAR files made up for tests.

use pqlab_site::{Har, PageChoice, Recording};
use serde_json::{Value, json};

/// An HTTP/2 request at `at_ms` that waits 20 ms for its 1,000 bytes and takes 10 ms to get them.
pub(crate) fn entry(url: &str, media_type: &str, at_ms: u32) -> Value {
    let (seconds, ms) = (at_ms / 1000, at_ms % 1000);
    json!({
        "pageref": "page_1",
        "startedDateTime": format!("2026-01-01T00:00:{seconds:02}.{ms:03}Z"),
        "time": 30,
        "request": {"method": "GET", "url": url, "headers": [], "headersSize": -1, "bodySize": 0},
        "response": {
            "status": 200, "httpVersion": "h2", "headers": [], "headersSize": -1, "bodySize": -1,
            "content": {"size": 5000, "mimeType": media_type}, "_transferSize": 1000,
        },
        "timings": {"blocked": -1, "dns": -1, "connect": -1, "ssl": -1, "wait": 20, "receive": 10},
    })
}

pub(crate) fn document() -> Value {
    entry("https://www.site.example/", "text/html", 0)
}

/// Sets the fields that the JSON pointers name.
pub(crate) fn with<const N: usize>(mut entry: Value, changes: [(&str, Value); N]) -> Value {
    for (pointer, value) in changes {
        *pointer
            .split('/')
            .fold(&mut entry, |parent, key| &mut parent[key]) = value;
    }
    entry
}

pub(crate) fn file(entries: &[Value]) -> Vec<u8> {
    let page = json!({
        "id": "page_1", "startedDateTime": "2026-01-01T00:00:00.000Z", "pageTimings": {"onLoad": 1000},
    });
    serde_json::to_vec_pretty(&json!({"log": {"pages": [page], "entries": entries}})).unwrap()
}

pub(crate) fn read(file: &[u8]) -> Recording {
    Har::read(file)
        .unwrap()
        .page(&PageChoice::default())
        .unwrap()
}
