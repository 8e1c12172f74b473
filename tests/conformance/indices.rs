//! Index buffers, whose bound makes a gather a `safe fn`.

use hip_rt::{Graph, IndexBuffer, LaunchConfig, Result};

use crate::support::{Rig, assert_refused, cover};

#[hip_rt::kernels(Kernels, built = "indexed")]
unsafe extern "C" {
    #[requires(grid.x <= ids.len(), block.x <= width, grid.x * width <= out.len())]
    #[requires(ids.bound() * width <= table.len())]
    safe fn embed(ids: &IndexBuffer<u32>, table: &[f32], out: &mut [f32], width: u32);

    #[requires(rows < starts.len(), starts.bound() <= values.len() + 1)]
    #[requires(values.len() <= columns.len(), columns.bound() <= x.len())]
    safe fn sparse(
        starts: &IndexBuffer<i32>,
        columns: Option<&IndexBuffer<i16>>,
        values: &[i32],
        x: &[i32],
        y: &mut [i32],
        #[len_of(y)] rows: u32,
    );
}

const TABLE: [f32; 6] = [0.0, 0.5, 1.0, 1.5, 2.0, 2.5];

#[test]
fn an_embedding_needs_a_table_that_covers_the_bound() -> Result<()> {
    let rig = Rig::new()?;
    let (kernels, stream) = (Kernels::load(&rig.device)?, &rig.stream);
    let (table, mut out) = (stream.upload(&TABLE)?, stream.zeros(4)?);
    let ids = IndexBuffer::from_slice(&rig.device, &[1, 2, 0], 3)?;
    let config = LaunchConfig::new(2, 2);
    kernels.embed(stream, config, &ids, &table, &mut out, 2)?;
    assert_eq!(stream.download(&out)?, [1.0, 1.5, 2.0, 2.5]);
    kernels.embed(stream, config, &ids.slice(1..), &table, &mut out, 2)?;
    assert_eq!(stream.download(&out)?, [2.0, 2.5, 0.0, 0.5]);

    assert_refused(
        kernels.embed(
            stream,
            config,
            &ids.slice(..2),
            &table.slice(1..),
            &mut out,
            2,
        ),
        &["ids.bound() = 3", "table.len() = 5"],
    );
    assert_refused(
        kernels.embed(stream, config, &ids.slice(2..), &table, &mut out, 2),
        &["ids.len() = 1"],
    );
    Ok(())
}

#[test]
fn each_index_buffer_has_its_own_bound() -> Result<()> {
    let rig = Rig::new()?;
    let (kernels, stream) = (Kernels::load(&rig.device)?, &rig.stream);
    let starts = IndexBuffer::from_slice(&rig.device, &[0, 2, 2, 3], 4)?;
    let columns = IndexBuffer::from_slice(&rig.device, &[0, 1, 1], 2)?;
    let (values, x) = (stream.upload(&[1, 2, 3])?, stream.upload(&[10, 100])?);
    let mut y = stream.zeros(3)?;
    kernels.sparse(
        stream,
        cover(3),
        &starts,
        Some(&columns),
        &values,
        &x,
        &mut y,
    )?;
    assert_eq!(stream.download(&y)?, [210, 0, 300]);
    assert_refused(
        kernels.sparse(
            stream,
            cover(3),
            &starts,
            Some(&columns),
            &values,
            &x.slice(1..),
            &mut y,
        ),
        &["columns.bound() = 2"],
    );
    assert_refused(
        kernels.sparse(
            stream,
            cover(3),
            &starts,
            Some(&columns),
            &values.slice(1..),
            &x,
            &mut y,
        ),
        &["starts.bound() = 4"],
    );

    let (no_starts, nothing) = (
        IndexBuffer::from_slice(&rig.device, &[0; 4], 1)?,
        x.slice(..0),
    );
    kernels.sparse(
        stream,
        cover(3),
        &no_starts,
        None,
        &nothing,
        &nothing,
        &mut y,
    )?;
    assert_eq!(stream.download(&y)?, [0; 3]);
    Ok(())
}

#[test]
fn no_value_outside_the_bound_gets_in() -> Result<()> {
    let rig = Rig::new()?;
    let device = &rig.device;
    assert_refused(
        IndexBuffer::from_slice(device, &[0_u8, 3], 3),
        &["element 1 is 3", "0..3"],
    );
    assert_refused(
        IndexBuffer::from_slice(device, &[-1_i64], usize::MAX),
        &["element 0 is -1"],
    );
    assert_refused(IndexBuffer::from_slice(device, &[0_u64], 0), &["0..0"]);
    assert!(IndexBuffer::<u32>::from_slice(device, &[], 0)?.is_empty());

    let mut ids = IndexBuffer::from_slice(device, &[255_u8, 7], 256)?;
    assert_refused(ids.upload(&rig.stream, &[1]), &["from 1 elements into 2"]);
    assert_eq!(ids.download(&rig.stream)?, [255, 7]);
    Ok(())
}

#[test]
fn a_graph_replays_with_new_values_under_the_old_bound() -> Result<()> {
    let rig = Rig::new()?;
    let (kernels, stream) = (Kernels::load(&rig.device)?, &rig.stream);
    let (table, mut out) = (stream.upload(&TABLE)?, stream.zeros(2)?);
    let mut id = IndexBuffer::from_slice(&rig.device, &[0], 3)?;
    let builder = rig.device.graph();
    kernels.embed(&builder, LaunchConfig::new(1, 2), &id, &table, &mut out, 2)?;
    let graph = builder.build()?;

    id.upload(&rig.device.stream()?, &[2])?;
    assert_refused(id.upload(stream, &[3]), &["element 0 is 3"]);
    // The graph keeps the memory, so no later buffer can write it.
    drop(id);
    let _later = stream.upload(&[u32::MAX])?;
    graph.launch(stream)?;
    assert_eq!(stream.download(&out)?, [2.0, 2.5]);
    Ok(())
}

#[test]
fn one_that_is_made_while_recording_is_written_at_once_and_shares_no_temporary() -> Result<()> {
    let rig = Rig::new()?;
    let kernels = Kernels::load(&rig.device)?;
    let table = rig.stream.upload(&TABLE)?;
    let (graph, (id, out)) = Graph::from_fn(&rig.device, |stream| {
        stream.fill(&mut stream.alloc(1)?, u32::MAX)?;
        let mut id = IndexBuffer::from_slice(stream.device(), &[1], 3)?;
        id.upload(stream, &[2])?;
        let mut out = stream.alloc(2)?;
        kernels.embed(stream, LaunchConfig::new(1, 2), &id, &table, &mut out, 2)?;
        Ok((id, out))
    })?;
    assert_eq!(id.download(&rig.stream)?, [1]);
    graph.launch(&rig.stream)?;
    assert_eq!(id.download(&rig.stream)?, [2]);
    assert_eq!(rig.stream.download(&out)?, [2.0, 2.5]);
    Ok(())
}

#[test]
fn an_earlier_graph_cannot_write_one() -> Result<()> {
    let rig = Rig::new()?;
    let builder = rig.device.graph();
    builder.fill(&mut rig.stream.alloc(64)?, u32::MAX)?;
    let graph = builder.build()?;
    let ids = IndexBuffer::from_slice(&rig.device, &[1_u32; 64], 2)?;
    graph.launch(&rig.stream)?;
    assert_eq!(ids.download(&rig.stream)?, [1; 64]);

    // Its memory is free again while this replay may still be queued.
    graph.launch(&rig.stream)?;
    drop(graph);
    let ids = IndexBuffer::from_slice(&rig.device, &[1_u32; 64], 2)?;
    assert_eq!(ids.download(&rig.stream)?, [1; 64]);
    Ok(())
}
