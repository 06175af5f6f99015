//! Keeps a lesson from taking the user's line for the languages that it was taught on that line.
//!
//! How the user's recordings of known languages differ from the model's own is put down to the line.
//! The model's memories, moved by as much, then stand for the other languages on it.

use ndarray::Array1;

use super::memory::Memory;
use crate::cascade::examples::Example;
use crate::whisper::Reading;

/// Empty unless a language is remembered from both.
pub fn on_the_users_line(memories: &[Memory], known: usize) -> Vec<Memory> {
    let values = |reading: &Reading| Array1::from_iter(reading.parts().into_iter().flatten().copied());
    let shift = |stage: usize| {
        let centre = |language, is_users| {
            let own =
                memories.iter().filter(|memory| (memory.example.language, memory.voice != 0) == (language, is_users));
            mean(own.map(|memory| values(&memory.example.readings[stage])))
        };
        mean((0..known).filter_map(|language| Some(centre(language, true)? - centre(language, false)?)))
    };
    let Some(shifts) = (0..memories[0].untaught.len()).map(shift).collect::<Option<Vec<_>>>() else {
        return Vec::new();
    };
    let moved = |Memory { example, untaught, voice }: &Memory| {
        let moved = |(reading, shift)| Reading::from_values(&(values(reading) + shift as &Array1<f32>).to_vec());
        let readings = example.readings.iter().zip(&shifts).map(moved).collect();
        Memory { example: Example { readings, ..*example }, untaught: untaught.clone(), voice: *voice }
    };
    memories.iter().filter(|memory| memory.voice == 0).map(moved).collect()
}

fn mean(arrays: impl Iterator<Item = Array1<f32>>) -> Option<Array1<f32>> {
    let total = arrays.map(|array| (array, 1.0)).reduce(|(sum, count), (array, _)| (sum + array, count + 1.0));
    total.map(|(sum, count)| sum / count)
}
