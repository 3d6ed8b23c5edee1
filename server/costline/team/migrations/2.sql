-- Matches what machines file differently because each lacks some of the other's files. No id changes, and releases that
-- know only schema 1 go on working: their rows leave the new columns empty.

-- `number` is from now on the oldest schema that a release must know.
ALTER TABLE costline.version ADD latest integer NOT NULL DEFAULT 1;
UPDATE costline.version SET number = 1;

-- A digest of the ledger as of its last sync, with the mark. While that is the same, there is nothing to send.
ALTER TABLE costline.ledgers ADD state uuid;

-- `parent_chat` is the chat of a subagent that its ledger takes for a chat of its own. An `alias` marks a call that
-- others may hold under another id. `subagent` is the `chat` or `parent_chat` that such a ledger would have for this
-- row's session, or for its children.
ALTER TABLE costline.held_calls ADD parent_chat text COLLATE "C", ADD subagent text COLLATE "C", ADD alias uuid;
ALTER TABLE costline.unmatched ADD parent_chat text COLLATE "C", ADD subagent text COLLATE "C", ADD alias uuid;
CREATE INDEX ON costline.held_calls (parent_chat) WHERE parent_chat IS NOT NULL;
CREATE INDEX ON costline.held_calls (subagent) WHERE subagent IS NOT NULL;
CREATE INDEX ON costline.held_calls (coalesce(parent_chat, chat)) WHERE subagent IS NOT NULL;
CREATE INDEX ON costline.held_calls (alias) WHERE alias IS NOT NULL;
CREATE INDEX ON costline.held_calls (time) WHERE alias IS NOT NULL;
CREATE INDEX ON costline.unmatched (parent_chat) WHERE parent_chat IS NOT NULL;
ANALYZE costline.held_calls (parent_chat, subagent, alias);  -- The planner would otherwise expect them in most rows.

-- The ids that different ledgers have for one call, each with the least of them.
CREATE TABLE costline.twins (id uuid PRIMARY KEY, shared_id uuid NOT NULL);
CREATE INDEX ON costline.twins (shared_id);

-- A call with an alias is the same as one with that id or alias, or with the same millisecond and the same tokens.
CREATE FUNCTION costline.find_twins(ids uuid[]) RETURNS TABLE (id uuid, twin uuid) LANGUAGE sql STABLE AS $$
WITH wanted AS MATERIALIZED (
    SELECT id, ledger, alias, time, is_summary, calls, agent, input, output, cache_read, cache_write
    FROM costline.held_calls WHERE id IN (SELECT unnest(ids))
), alike AS NOT MATERIALIZED (
    SELECT wanted.id, wanted.ledger, wanted.alias, other.id AS twin, other.ledger AS holder, other.alias AS twins_alias
    FROM wanted JOIN costline.held_calls AS other USING (time, is_summary, agent, input, output, cache_read, cache_write)
    WHERE NOT is_summary AND wanted.calls > 0
)
-- Few calls have an alias. With a join for each case, the planner can begin from those.
SELECT id, twin FROM (
    SELECT id, ledger, twin, holder FROM alike WHERE alias IS NOT NULL
    UNION ALL SELECT id, ledger, twin, holder FROM alike WHERE twins_alias IS NOT NULL
    UNION ALL SELECT wanted.id, wanted.ledger, other.id, other.ledger
    FROM wanted JOIN costline.held_calls AS other ON other.id = wanted.alias WHERE wanted.alias IS NOT NULL
    UNION ALL SELECT wanted.id, wanted.ledger, other.id, other.ledger
    FROM wanted CROSS JOIN LATERAL (VALUES (wanted.id), (wanted.alias)) AS names (name)
    JOIN costline.held_calls AS other ON other.alias = name WHERE other.alias IS NOT NULL
) AS pairs WHERE twin <> id AND holder <> ledger
$$;

-- The rows of some chats with those of their subagents, whichever chat those are filed under.
CREATE FUNCTION costline.calls_of(chats text[]) RETURNS SETOF costline.held_calls LANGUAGE sql STABLE AS $$
SELECT * FROM costline.held_calls WHERE chat = ANY(chats) AND parent_chat IS NULL
UNION ALL SELECT * FROM costline.held_calls WHERE parent_chat = ANY(chats)
$$;

-- What one ledger takes for a chat, and another knows to be a subagent of `parent`. There are few.
CREATE TABLE costline.nested_chats (chat text COLLATE "C", parent text COLLATE "C", PRIMARY KEY (chat, parent));
CREATE INDEX ON costline.nested_chats (parent);

-- These chats and all that are nested above or below them. Those of one tree have the same `family`.
CREATE FUNCTION costline.families(chats text[]) RETURNS TABLE (member text, family text) LANGUAGE sql STABLE AS $$
WITH RECURSIVE reached (member, start) AS (
    SELECT chat COLLATE "C", chat COLLATE "C" FROM unnest(chats) AS chat
    UNION SELECT other, start FROM reached JOIN (
        SELECT chat, parent FROM costline.nested_chats UNION ALL SELECT parent, chat FROM costline.nested_chats
    ) AS ties (member, other) USING (member)
)
SELECT member, min(start) FROM reached GROUP BY member
$$;

-- Each ledger's account of a part repeats nothing. Nor does account 0, which has all the ledgers' calls and the
-- summaries that they agree on. The fullest account counts.
CREATE OR REPLACE FUNCTION costline.find_unmatched(chats text[]) RETURNS TABLE (id uuid, ledger integer, is_gap boolean)
LANGUAGE sql STABLE AS $$
WITH members AS (
    SELECT member, family, member IN (SELECT chat FROM costline.nested_chats) AS is_nested FROM costline.families(chats)
), filed AS (
    SELECT
        family AS chat, ledger, id AS own_id, coalesce(shared_id, id) AS id, time, is_summary, by_subagent,
        picodollars AS cost, input + output + cache_read + cache_write AS tokens,
        CASE WHEN is_nested THEN 0 ELSE part END AS part, is_nested OR parent_chat IS NOT NULL AS is_apart,
        -- Pieces of a tree that one ledger could not join can repeat each other, so each is an account of its own.
        dense_rank() OVER (ORDER BY ledger, member) AS holder
    FROM members CROSS JOIN costline.calls_of(ARRAY[member]) LEFT JOIN costline.twins USING (id)
), sent AS (
    SELECT
        chat, ledger, holder, own_id, id, time, part, is_summary, by_subagent OR is_apart AS by_subagent, cost, tokens,
        -- A subagent without its chat can name its run otherwise than the chat does.
        part = 0 OR bool_and(is_apart) OVER (PARTITION BY chat, part) AND bool_or(NOT is_apart) OVER (PARTITION BY chat)
            AS is_any_part
    FROM (SELECT *, bool_or(part <> 0) OVER (PARTITION BY own_id) AS is_placed FROM filed) AS copies
    -- A call of unknown part goes with a copy of it whose part is known.
    WHERE (is_apart AND part = 0 AND NOT is_summary AND is_placed) IS NOT TRUE
), held AS (
    SELECT
        chat, ledger, holder, own_id, id, time, by_subagent, is_summary, cost, tokens,
        CASE WHEN part IS NOT NULL AND bool_or(is_any_part) OVER (PARTITION BY chat) THEN 0 ELSE part END AS part
    FROM sent
), parts AS (
    SELECT chat, part, array_agg(DISTINCT holder) AS all_holders FROM held WHERE part IS NOT NULL
    GROUP BY chat, part HAVING bool_or(is_summary) AND count(DISTINCT ledger) > 1
), records AS (
    SELECT
        chat, part, id, is_summary, min(time) AS time, max(cost) AS cost, max(tokens) AS tokens,
        array_agg(holder) AS holders, array_agg(ledger) AS ledgers, array_agg(own_id) AS own_ids,
        array_agg(holder) || CASE WHEN NOT is_summary OR array_agg(holder) @> all_holders THEN '{0}'::bigint[] END AS accounts
    FROM held JOIN parts USING (chat, part)
    -- A summary with other figures stands for other calls, such as those that its ledger lacks.
    GROUP BY chat, part, all_holders, id, is_summary, CASE WHEN is_summary THEN ARRAY[tokens, cost] END
), fullest AS (
    SELECT DISTINCT ON (chat, part) chat, part, account FROM records, unnest(accounts) AS account
    GROUP BY chat, part, account
    ORDER BY
        chat, part, round(sum(cost), -3) DESC,  -- Summaries are added up in floats.
        sum(tokens) DESC, count(*) FILTER (WHERE NOT is_summary) DESC, account <> 0, array_agg(id ORDER BY id)
), judged AS (
    SELECT records.*, account = ANY(accounts) AS counts FROM records JOIN fullest USING (chat, part)
), shared AS (
    -- Until then, all the holders have the same history of the chat.
    SELECT chat, max(time) AS until FROM (
        SELECT chat, min(time) AS time FROM held JOIN parts USING (chat)
        WHERE parts.part = 0 AND NOT by_subagent AND NOT is_summary
        GROUP BY chat, id, all_holders HAVING array_agg(holder) @> all_holders
    ) AS calls GROUP BY chat
), covered AS (
    -- The ledgers that have no more spend in that history than is counted.
    SELECT chat, holder, until FROM judged JOIN shared USING (chat) JOIN parts USING (chat), unnest(all_holders) AS holder
    WHERE time <= until GROUP BY chat, holder, until
    HAVING round(sum(cost * (counts::int - (holder = ANY(holders))::int)), -3) >= 0
)
-- A part other than 0 is one run of a subagent or a process, so its fullest account lacks nothing that the others have.
SELECT own_id, ledger, part = 0 AND (is_summary AND time <= until) IS NOT TRUE
FROM judged CROSS JOIN unnest(own_ids, ledgers, holders) AS copies (own_id, ledger, holder)
LEFT JOIN covered USING (chat, holder)
WHERE NOT counts
$$;

-- For a ledger's changed calls, and their chats. The rankings depend only on what the ledgers hold, so the order of
-- their syncs cannot change who gets a call.
CREATE OR REPLACE FUNCTION costline.find_duplicates(changed_ledger integer, ids uuid[], chats text[]) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    related uuid[] := '{}';
    summarised text[];
BEGIN
    -- Two syncs that bring the same call take turns from here to their commits, so the second sees the first's copy.
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE 'costline''s tables can be changed only at the isolation level READ COMMITTED';
    END IF;
    LOCK TABLE costline.duplicates IN SHARE ROW EXCLUSIVE MODE;

    DELETE FROM costline.duplicates USING unnest(ids) AS changed (id)
    WHERE duplicates.id = changed.id AND ledger = changed_ledger;

    -- The changed calls that had twins or have them now, with those twins.
    related := ARRAY(
        SELECT id FROM costline.twins
        WHERE shared_id IN (SELECT shared_id FROM costline.twins JOIN unnest(ids) AS changed (id) USING (id))
    );
    IF EXISTS (SELECT FROM costline.held_calls WHERE alias IS NOT NULL) THEN
        related := related || ARRAY(SELECT DISTINCT unnest(ARRAY[id, twin]) FROM costline.find_twins(ids));
    END IF;
    IF related <> '{}' THEN
        DELETE FROM costline.twins WHERE id IN (SELECT unnest(related));
        INSERT INTO costline.twins
        SELECT DISTINCT ON (id) id, least(id, twin) FROM costline.find_twins(related) ORDER BY id, twin;
        chats := chats || ARRAY(
            SELECT DISTINCT coalesce(parent_chat, chat) FROM costline.held_calls WHERE id IN (SELECT unnest(related))
        );
    END IF;

    -- Most calls have one holder, and need no ranking.
    ids := related || ARRAY(
        SELECT id FROM costline.held_calls JOIN unnest(ids) AS changed (id) USING (id) WHERE ledger <> changed_ledger
    );

    -- The changed chats' families as they were, and then also as they are.
    chats := ARRAY(SELECT member FROM costline.families(chats));
    DELETE FROM costline.nested_chats WHERE parent = ANY(chats);
    INSERT INTO costline.nested_chats
    SELECT * FROM (
        SELECT subagent, coalesce(parent_chat, chat) FROM costline.held_calls WHERE subagent = ANY(chats)
        UNION SELECT subagent, coalesce(parent_chat, chat) FROM costline.held_calls
        WHERE subagent IS NOT NULL AND coalesce(parent_chat, chat) = ANY(chats)
    ) AS ties (subagent, parent)
    WHERE subagent <> parent AND EXISTS (SELECT FROM costline.calls_of(ARRAY[ties.subagent]));
    chats := ARRAY(SELECT member FROM costline.families(chats));

    summarised := ARRAY(SELECT member FROM costline.families(ARRAY(
        SELECT family FROM costline.families(ARRAY(
            SELECT DISTINCT coalesce(parent_chat, chat) FROM costline.held_calls
            WHERE is_summary AND (chat = ANY(chats) OR parent_chat = ANY(chats))
        )) CROSS JOIN costline.calls_of(ARRAY[member]) GROUP BY family HAVING min(ledger) < max(ledger)
        UNION SELECT coalesce(parent_chat, chat) FROM costline.unmatched WHERE chat = ANY(chats) OR parent_chat = ANY(chats)
    )));
    IF summarised <> '{}' THEN
        DELETE FROM costline.unmatched
        WHERE (chat = ANY(summarised) AND parent_chat IS NULL) OR parent_chat = ANY(summarised);
        INSERT INTO costline.unmatched
            (ledger, time, digest, id, agent, chat, parent_chat, project, branch, model, by_subagent, is_summary, gaps)
        SELECT
            ledger, time, digest, id, agent, chat, parent_chat, project, branch, model, by_subagent, is_summary, is_gap::int
        FROM costline.find_unmatched(summarised) JOIN costline.held_calls USING (id, ledger);
        ids := ids || ARRAY(SELECT id FROM costline.calls_of(summarised));
    END IF;

    ids := ids || ARRAY(
        SELECT id FROM costline.twins
        WHERE shared_id IN (SELECT shared_id FROM costline.twins WHERE id IN (SELECT unnest(ids)))
    );
    DELETE FROM costline.duplicates WHERE id IN (SELECT unnest(ids));
    INSERT INTO costline.duplicates
    SELECT id, ledger, time FROM (
        -- A ledger's own rows are never each other's duplicates.
        SELECT id, ledger, time, is_unmatched, first_value(ledger) OVER (
            PARTITION BY coalesce(shared_id, id)
            ORDER BY
                is_unmatched, input + output + cache_read + cache_write DESC, unpriced, unfinished + underpriced + gaps,
                alias IS NOT NULL, person COLLATE "C", machine COLLATE "C", ledger DESC
        ) AS best_ledger
        FROM (
            -- A call that a summary stands for is left out also where it is filed under an unrelated chat.
            SELECT
                held.*, person, machine,
                unmatched.id IS NOT NULL
                OR bool_or(unmatched.id IS NOT NULL AND NOT held.is_summary) OVER (PARTITION BY held.id) AS is_unmatched
            FROM costline.held_calls AS held
            JOIN costline.ledgers ON ledgers.id = held.ledger
            LEFT JOIN costline.unmatched ON (unmatched.id, unmatched.ledger) = (held.id, held.ledger)
            WHERE held.id IN (SELECT unnest(ids))
        ) AS copies LEFT JOIN costline.twins USING (id)
    ) AS ranked WHERE is_unmatched OR ledger <> best_ledger;
END $$;

CREATE OR REPLACE FUNCTION costline.calls_changed() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO costline.pending
    SELECT ledger, array_agg(id), array_agg(DISTINCT coalesce(parent_chat, chat)) FROM changed GROUP BY ledger;
    RETURN NULL;
END $$;

REVOKE ALL ON FUNCTION costline.find_twins, costline.calls_of, costline.families FROM PUBLIC;
