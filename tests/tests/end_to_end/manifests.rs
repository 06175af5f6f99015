//! Manifests as people save them.

use dialtongue_tests::*;

fn evaluate(scratch: &Scratch, manifest: impl AsRef<[u8]>) -> Ran {
    cli(&["eval", "--json", "--seconds", "9", &scratch.write("data.csv", manifest)])
}

#[test]
fn saved_forms_give_the_clean_result() {
    let scratch = Scratch::default();
    let (english, spanish) = (samples_of("en-1.wav"), samples_of("es-1.wav"));
    scratch.write("in/en.wav", wav(&[&english[..40_000]]));
    scratch.write("in/es.wav", wav(&[&spanish[..36_000]]));
    scratch.write("in/call.wav", wav(&[&english, &[&vec![0; 500_000], &spanish[..]].concat()]));
    let clean = "path,language\nin/en.wav,en\nin/es.wav,es\n";
    let expected = evaluate(&scratch, clean).json();
    assert_eq!(expected["results"][0]["accuracy"], 1.0);

    let utf16 =
        Vec::from_iter(format!("\u{feff}{}", clean.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(evaluate(&scratch, utf16).json(), expected);
    for form in [
        "\u{feff}Our calls;\r\n\r\nLanguage;PATH\r\nEN;in\\en.wav\r\n;\r\n es ; in/es.wav \r\n",
        "path, language\n# checked\n\"in/en.wav\", \"en-GB\"\npath, language\nin/es.wav, es_MX",
        "path,language,channel,start,end\nin/call.wav,en,0,,5\nin/call.wav,es,1,62.5,67\n",
        "path;language;channel;start;end\nin/call.wav;en;left;0;5,0\nin/call.wav;es;right;1:02,5;0:01:07\n",
    ] {
        assert_eq!(evaluate(&scratch, form).json(), expected, "{form}");
    }
}

#[test]
fn faults_name_their_line_and_cause() {
    let scratch = Scratch::default();
    for (manifest, cause) in [
        ("file,label\na.wav,en\n", "no header row with the columns path and language"),
        ("path,language\n", "lists no recordings"),
        ("path,language,Language\na.wav,en,es\n", "more than one language column"),
        ("path,language\na.wav,en\nb.wav,\n", "line 3: the row needs both"),
        ("path,language\r\n\r\na.wav,en\r\nb.wav,Portuguese\r\n", "line 4: \"Portuguese\" is not a language tag"),
        ("path,language,start,end\na.wav,en,5,2\n", "is not after the start"),
        ("path;language;start\na.wav;en;1,250\n", "could be 1.250 or 1250"),
    ] {
        evaluate(&scratch, manifest).exits(1, cause);
    }
    evaluate(&scratch, b"path,language\ncaf\xe9.wav,fr\n").exits(1, "not UTF-8");
}
