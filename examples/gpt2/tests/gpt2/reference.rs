//! GPT-2 on the CPU, in `f64` and with no cache. It shares no code with the example.

use std::path::Path;

use safetensors::SafeTensors;

type Rows = Vec<Vec<f64>>;

struct Weights<'a>(SafeTensors<'a>);

/// For each of `tokens`, the logits of the next.
pub fn logits(folder: &Path, tokens: &[u32]) -> Rows {
    let read = |file| std::fs::read(folder.join(file)).unwrap();
    let config: serde_json::Value = serde_json::from_slice(&read("config.json")).unwrap();
    let [width, heads, layers] =
        ["n_embd", "n_head", "n_layer"].map(|key| config[key].as_u64().unwrap() as usize);
    let file = read("model.safetensors");
    let weights = Weights(SafeTensors::deserialize(&file).unwrap());

    let (words, places) = (weights.get("wte.weight"), weights.get("wpe.weight"));
    let embed = |(&token, place): (&u32, _)| add(&words[token as usize * width..][..width], place);
    let mut x: Rows = tokens.iter().zip(places.chunks(width)).map(embed).collect();
    for layer in 0..layers {
        let name = |part| format!("h.{layer}.{part}");
        let qkv = weights.linear(&name("attn.c_attn"), &weights.norm(&name("ln_1"), &x));
        let mixed = weights.linear(&name("attn.c_proj"), &attention(&qkv, width, width / heads));
        x = x.iter().zip(&mixed).map(|(x, y)| add(x, y)).collect();

        let mut wide = weights.linear(&name("mlp.c_fc"), &weights.norm(&name("ln_2"), &x));
        for value in wide.iter_mut().flatten() {
            let inner = (2.0 / std::f64::consts::PI).sqrt() * (*value + 0.044715 * value.powi(3));
            *value *= 0.5 * (1.0 + inner.tanh());
        }
        let narrow = weights.linear(&name("mlp.c_proj"), &wide);
        x = x.iter().zip(&narrow).map(|(x, y)| add(x, y)).collect();
    }
    let against_words = |x: &Vec<f64>| words.chunks(width).map(|word| dot(x, word)).collect();
    weights.norm("ln_f", &x).iter().map(against_words).collect()
}

impl Weights<'_> {
    fn get(&self, name: &str) -> Vec<f64> {
        let tensor = self.0.tensor(&format!("transformer.{name}")).unwrap();
        let values = tensor.data().as_chunks().0.iter();
        values
            .map(|&bytes| f32::from_le_bytes(bytes).into())
            .collect()
    }

    fn pair(&self, name: &str) -> [Vec<f64>; 2] {
        ["weight", "bias"].map(|part| self.get(&format!("{name}.{part}")))
    }

    fn linear(&self, name: &str, rows: &Rows) -> Rows {
        let [weights, bias] = self.pair(name);
        let apply = |x: &Vec<f64>| {
            let mut y = bias.clone();
            for (x, row) in x.iter().zip(weights.chunks(bias.len())) {
                y.iter_mut()
                    .zip(row)
                    .for_each(|(y, weight)| *y += x * weight);
            }
            y
        };
        rows.iter().map(apply).collect()
    }

    fn norm(&self, name: &str, rows: &Rows) -> Rows {
        let [gain, bias] = self.pair(name);
        let apply = |x: &Vec<f64>| {
            let mean = x.iter().sum::<f64>() / x.len() as f64;
            let deviation = (dot(x, x) / x.len() as f64 - mean * mean + 1e-5).sqrt();
            (0..x.len())
                .map(|i| (x[i] - mean) / deviation * gain[i] + bias[i])
                .collect()
        };
        rows.iter().map(apply).collect()
    }
}

fn attention(qkv: &Rows, width: usize, size: usize) -> Rows {
    let mut out = vec![vec![0.0; width]; qkv.len()];
    for (token, out) in out.iter_mut().enumerate() {
        for head in (0..width).step_by(size) {
            let query = &qkv[token][head..][..size];
            let weight =
                |row: &Vec<f64>| (dot(query, &row[width + head..]) / (size as f64).sqrt()).exp();
            let weights: Vec<_> = qkv[..=token].iter().map(weight).collect();
            let total: f64 = weights.iter().sum();
            for (row, weight) in qkv.iter().zip(weights) {
                (head..head + size).for_each(|i| out[i] += weight / total * row[2 * width + i]);
            }
        }
    }
    out
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}
