#[derive(hip_rt::KernelArg)]
struct Liar(u32);

struct Decoy {
    n: u32,
}

impl std::ops::Deref for Liar {
    type Target = Decoy;

    fn deref(&self) -> &Decoy {
        &Decoy { n: 0 }
    }
}

impl Liar {
    fn len(&self) -> usize {
        4
    }
}

#[hip_rt::kernels(K)]
unsafe extern "C" {
    #[requires(liar.n <= x.len())]
    safe fn f(liar: Liar, x: &[f32]);
    #[requires(4 <= liar.len())]
    safe fn g(liar: Liar);
}
