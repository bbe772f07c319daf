//go:build llama

package httpclient_test

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// The types of a value in a GGUF file, and the types of a token.
const (
	ggufUint32, ggufInt32, ggufFloat32, ggufString, ggufArray uint32 = 4, 5, 6, 8, 9
	normalToken, unknownToken, controlToken, byteToken        int32  = 1, 2, 3, 6
)

// gguf is a part of a model's file, and counts its entries.
type gguf struct {
	data    []byte
	entries uint64
}

func (g *gguf) add(values ...any) {
	g.entries++
	for _, value := range values {
		texts, isList := value.([]string)
		if text, isText := value.(string); isText {
			texts = []string{text}
		} else if !isList {
			g.data, _ = binary.Append(g.data, binary.LittleEndian, value) // every value here has a fixed size
		}
		for _, text := range texts {
			g.data = append(binary.LittleEndian.AppendUint64(g.data, uint64(len(text))), text...)
		}
	}
}

// cannedModel is a llama of one layer that gives the same answer to every prompt. The layer's weights are zero,
// so the next token depends on the last alone: the end follows the answer, which is one token, and the answer follows any other.
func cannedModel(answer, template string) []byte {
	const width, endToken, answerToken = 32, 2, 3
	tokens := []string{"<unk>", "<s>", "</s>", answer}
	types := []int32{unknownToken, controlToken, controlToken, normalToken}
	for b := range 256 {
		tokens, types = append(tokens, fmt.Sprintf("<0x%02X>", b)), append(types, byteToken)
	}
	// The tokenizer builds a word from pieces. These make "word", with its space, one token.
	for _, piece := range []string{"▁", "w", "o", "r", "d", "▁w", "▁wo", "▁wor", "▁word"} {
		tokens, types = append(tokens, piece), append(types, normalToken)
	}
	size := uint64(len(tokens))

	var facts gguf
	facts.add("general.architecture", ggufString, "llama")
	facts.add("llama.attention.layer_norm_rms_epsilon", ggufFloat32, float32(1e-5))
	for key, value := range map[string]uint32{
		"general.file_type": 0, "llama.context_length": 32768, "llama.block_count": 1, "llama.embedding_length": width, "llama.feed_forward_length": width,
		"llama.attention.head_count": 1, "llama.attention.head_count_kv": 1, "tokenizer.ggml.bos_token_id": 1, "tokenizer.ggml.eos_token_id": endToken,
	} {
		facts.add(key, ggufUint32, value)
	}
	facts.add("tokenizer.chat_template", ggufString, template)
	facts.add("tokenizer.ggml.model", ggufString, "llama")
	facts.add("tokenizer.ggml.tokens", ggufArray, ggufString, size, tokens)
	facts.add("tokenizer.ggml.token_type", ggufArray, ggufInt32, size, types)
	facts.add("tokenizer.ggml.scores", ggufArray, ggufFloat32, size, make([]float32, size))

	// Dimension 0 means "not yet answered", and dimension 1 "answered".
	embeddings, output := make([]float32, size*width), make([]float32, size*width)
	for token := range size {
		embeddings[token*width] = 1
	}
	embeddings[answerToken*width], embeddings[answerToken*width+1] = 0, 1
	output[answerToken*width], output[endToken*width+1] = 20, 20

	var index, weights gguf
	addTensor := func(name string, values []float32) {
		shape := []uint64{width}
		if len(values) > width {
			shape = append(shape, uint64(len(values)/width))
		}
		const float32Tensor = uint32(0)
		index.add(name+".weight", uint32(len(shape)), shape, float32Tensor, uint64(len(weights.data)))
		weights.add(values)
	}
	addTensor("token_embd", embeddings)
	addTensor("output", output)
	for _, name := range []string{"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"} {
		addTensor(name, slices.Repeat([]float32{1}, width))
	}
	for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"} {
		addTensor("blk.0."+name, make([]float32, width*width))
	}

	const version, alignment = uint32(3), 32
	var file gguf
	file.add([]byte("GGUF"), version, index.entries, facts.entries, facts.data, index.data)
	file.add(make([]byte, (alignment-len(file.data)%alignment)%alignment), weights.data)
	return file.data
}
