sharded: [members, loans, fines, events]
reference: [branches, shelves]
parent: {fines: loans}
unique_per_shard: [members_card_key]
