sharded: [Samples, sample parts]
reference: [Kinds]
unmanaged: [secrets]
