package io.fanfold.bench;

import io.fanfold.schema.Ids;
import java.util.Collection;
import org.apache.shardingsphere.sharding.api.sharding.standard.PreciseShardingValue;
import org.apache.shardingsphere.sharding.api.sharding.standard.RangeShardingValue;
import org.apache.shardingsphere.sharding.api.sharding.standard.StandardShardingAlgorithm;

/** Routes ShardingSphere by the ID's seed. A class is its fastest kind of rule. */
public final class SeedSharding implements StandardShardingAlgorithm<Long> {
    @Override
    public String doSharding(Collection<String> targets, PreciseShardingValue<Long> value) {
        return "s" + Ids.seedOf(value.getValue());
    }

    @Override
    public Collection<String> doSharding(Collection<String> targets, RangeShardingValue<Long> value) {
        return targets;
    }
}
