-- The views of schema.sql's tables, under the same rules.
-- Each "formula AS name" in stops is the one definition of that metric: evaluate/metrics.py reads
-- these lines to score stops outside a store, so they must be valid in polars' SQL too.

CREATE VIEW decisions AS SELECT -- One row per checkpoint and setting.
    trace_id, -- See traces.
    method, -- See settings.
    setting, -- See settings.
    unnest(n_seen) AS n_seen, -- Records screened at this checkpoint.
    unnest(n_found) AS n_found, -- Includes among them.
    unnest(stop) AS stop, -- Whether the rule says stop here.
    unnest(score) AS score, -- The rule's statistic, NULL if undefined. For CMH, the p-value.
    unnest(estimate) AS estimate, -- The rule's estimate of the includes in the review, if any.
    unnest(lower) AS lower, -- Its lower limit, if any.
    unnest(upper) AS upper, -- Its upper limit, if any.
    recall_target, -- See settings.
    confidence, -- See settings.
    params, -- See settings.
    choices -- See settings.
FROM replays JOIN settings USING (setting);

CREATE VIEW stops AS SELECT -- One row per first stop and recall target.
    trace_id, -- See traces.
    dataset, -- See datasets.
    review, -- See datasets.
    protocol, -- See traces.
    variant, -- See traces.
    config, -- See traces.
    seed, -- See traces.
    repeat, -- See traces.
    method, -- See settings.
    setting, -- See settings.
    recall_target, -- See first_stops.
    n_stop, -- See first_stops.
    n_stop < n_total AS triggered, -- Whether the rule fired before the last record.
    n_found / n_included AS recall, -- Share of the includes found, leaving out any that only the rule's own sample found.
    n_optimal, -- See first_stops.
    n_found >= n_needed AS target_met, -- Whether recall reached the target. Its mean is the reliability.
    n_included - n_found AS n_missed, -- Includes that were not found.
    greatest(0, n_needed - n_found) / n_included AS missed_recall, -- Recall short of the optimal stop's.
    greatest(0, n_stop - n_optimal) / greatest(1, n_total - n_optimal) AS overshoot, -- Records past the optimal stop, as a share of those left after it. Without the rule's own sample.
    (n_stop - n_optimal) / n_total AS additional_work, -- Records past the optimal stop, as a share of the review; negative if early. Without the rule's own sample.
    n_stop + sample_includes + sample_excludes AS n_labelled, -- Records that a person labelled, the rule's own sample included.
    n_labelled / n_total AS effort, -- Records labelled, as a share of the review. With the rule's own sample.
    n_stop / n_total AS effort_without_sample, -- Effort, leaving out the rule's own sample.
    1 - effort AS work_saved, -- Share of the review that nobody had to label.
    greatest(0, n_labelled - n_optimal) / n_total AS extra_work, -- Effort beyond the optimal stop's; never negative. With the rule's own sample.
    recall - effort AS wss, -- Work saved over sampling at this stop.
    recall_target - n_optimal / n_total AS wss_at_target, -- Work saved over sampling at the optimal stop (WSS@T).
    abs(recall - recall_target) / recall_target AS recall_error, -- Relative error of recall (RE).
    pow(recall - recall_target, 2) AS squared_error, -- Its mean over runs is the MSE.
    pow(1 - recall, 2) + pow(100 * effort / (n_included + 100), 2) AS loss_er, -- Combined loss of recall and effort, as CLEF's script has it: with all includes, where Bron et al. print those found.
    n_labelled + n_catch_up AS cost_uniform, -- Idealised cost: 1 for each record before and after the stop.
    10 * n_labelled + n_catch_up AS cost_expensive_training, -- Idealised cost: 10 before the stop, 1 after.
    n_labelled + 5 * n_catch_up AS cost_minecore_like, -- Idealised cost: 1 before the stop, 5 after.
    n_catch_up, -- See first_stops.
    catch_up_order, -- See first_stops.
    in_sample, -- See first_stops.
    fell_back, -- See first_stops.
    n_found, -- See first_stops.
    n_total, -- See traces.
    n_included, -- See traces.
    every, -- See first_stops.
    confidence, -- See settings.
    params, -- See settings.
    choices -- See settings.
FROM first_stops JOIN traces USING (trace_id)
JOIN (SELECT * EXCLUDE (recall_target) FROM settings) USING (setting);
