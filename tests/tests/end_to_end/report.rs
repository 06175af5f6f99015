//! `dialtongue eval --report`.

use std::process::Command;

use dialtongue_tests::*;

const HOSTILE: &str = "<img src=x onerror=alert(1)>.wav";

/// One clip has the wrong label and a name that is markup.
fn report(scratch: &Scratch) -> String {
    let (model, page) = (invented_model(scratch), scratch.path("report.html"));
    invented_corpus(scratch, "test", 0..9);
    scratch.write(&format!("test/qaa/{HOSTILE}"), wav(&[&invented_speech(2, 50, 5)]));
    cli(&["eval", "--model", &model, "--seconds", "4,2,100", "--report", &page, &scratch.path("test")]).succeeds();
    page
}

#[test]
fn the_page_has_every_part_and_needs_nothing_else() {
    let scratch = Scratch::default();
    let page = std::fs::read_to_string(report(&scratch)).unwrap();
    assert_eq!(page.matches("<svg").count(), 3);
    for cell in [r#"title="qaa as qaa">6<"#, r#"title="qaa as qab">1<"#, r#"title="qab as qab">3<"#] {
        assert!(page.contains(cell), "{cell}");
    }
    assert!(page.contains("&lt;img src=x onerror=alert(1)&gt;.wav"));
    for outside in ["<img", "<script", "<link", "href=", "url(", "NaN"] {
        assert!(!page.contains(outside), "{outside}");
    }
    cli(&["eval", "--report", &scratch.path("train.csv"), &scratch.path("test.csv")]).exits(2, "ends in .html");
}

#[test]
#[ignore = "needs Chromium"]
fn a_browser_lays_out_the_charts_and_shows_a_name_as_text() {
    let scratch = Scratch::default();
    let probe = "<script>document.title = JSON.stringify([document.images.length, document.body.innerText.includes('<img src=x'),
        [...document.querySelectorAll('svg')].map(chart => chart.getBBox().width > 300)])</script>";
    let page = scratch.write("probed.html", std::fs::read_to_string(report(&scratch)).unwrap() + probe);
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    chromium.args([
        "--disable-component-update",
        "--disable-sync",
        &format!("--user-data-dir={}", scratch.path("browser")),
    ]);
    // Chromium will not start as root otherwise.
    chromium.args((run(Command::new("id").arg("-u"), &[]).stdout == "0\n").then_some("--no-sandbox"));
    let shown = run(chromium.args(["--dump-dom", &format!("file://{page}")]), &[]).succeeds().stdout;
    assert!(shown.contains("<title>[0,true,[true,true,true]]</title>"), "{}", &shown[..300]);
}
