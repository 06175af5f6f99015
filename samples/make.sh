#!/usr/bin/env bash
# Speaks the samples again. Needs espeak-ng and ffmpeg.
set -euo pipefail
cd "$(dirname "$0")"

speak() {
  espeak-ng -v "$2" -s 160 --stdout "$3" |
    ffmpeg -v error -y -i - -af highpass=250,lowpass=3500 -ar 8000 -bitexact "synthetic-$1"
}

speak en-1.wav en-us+f4 "Hello, I am calling about the parcel that should have arrived on Thursday. I have been waiting at home all day."
speak en-2.flac en-us+klatt "Good morning. My card was charged twice for the same order, and I would like to have the money back."
speak es-1.wav es-419 "Hola, llamo por el paquete que tenía que llegar el jueves. ¿Me puede decir dónde está en este momento?"
speak es-2.ogg es "Buenos días. Quisiera cambiar mi cita para la semana que viene, si queda algún hueco por la tarde."
