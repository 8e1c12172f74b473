#[hip_rt::kernels(Unquoted, built = saxpy)]
unsafe extern "C" {}

#[hip_rt::kernels(NoComma built = "saxpy")]
unsafe extern "C" {}

#[hip_rt::kernels(NoValue, image)]
unsafe extern "C" {}

#[hip_rt::kernels(NoKey, "a.co")]
unsafe extern "C" {}

#[hip_rt::kernels(List, image = ["a.co" "b.co"])]
unsafe extern "C" {}

#[hip_rt::kernels()]
unsafe extern "C" {}

#[hip_rt::kernels(Items)]
unsafe extern "C" {
    #[requires(n <= )]
    safe fn unfinished(x: &[f32], n: u32);

    #[requires(n <= x.len(); n > 0)]
    safe fn semicolon(x: &[f32], n: u32);

    #[requires = "n > 0"]
    fn quoted(n: u32);

    #[instantiate(T = f32)]
    fn no_list<T>(x: T);

    #[instantiate(T = [f32 f64])]
    fn no_comma<T>(x: T);

    #[link_name("a")]
    fn call();

    static valued: u32 = 1;
}
