"""Uses the server's page in Chromium. Usage: page.py URL API_KEY DROPPED.wav SPOKEN.wav [SCREENSHOT.png]"""

import base64
import shutil
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

url, key, dropped, spoken, *screenshot = sys.argv[1:]
FLAGS = ["--disable-gpu", "--disable-quic", "--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
DROP = """(encoded) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(encoded), (letter) => letter.charCodeAt(0))], "call.wav"));
    document.getElementById("drop").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""

expect.set_options(timeout=60_000)
with sync_playwright() as playwright:
    flags = [*FLAGS, f"--use-file-for-fake-audio-capture={spoken}"]
    page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
    faults, requested = [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: requested.append(request.url))
    page.goto(url)
    page.get_by_label("API key").fill(key)

    page.evaluate(DROP, base64.b64encode(Path(dropped).read_bytes()).decode())
    expect(page.locator("#status")).to_contain_text("so far")
    expect(page.locator("#status")).to_have_text("6.2 s of speech")
    expect(page.locator("h3")).to_have_text("Spanish (es)")

    page.set_input_files("#file", {"name": "notes.wav", "mimeType": "audio/wav", "buffer": b"not audio at all\n"})
    expect(page.locator("#status")).to_contain_text("this is text")

    page.get_by_role("button", name="Use the microphone").click()
    expect(page.locator(".score")).to_have_count(2)
    expect(page.locator("#calls")).to_contain_text("websocket")
    # The test has a call open whose id is markup.
    expect(page.locator("#calls")).to_contain_text("<img src=x>")
    if screenshot:
        page.screenshot(path=screenshot[0])
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#status")).not_to_contain_text("so far")
    assert not faults and all(address.startswith((url, "data:")) for address in requested), (faults, requested)
